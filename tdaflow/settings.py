"""The settings of tdaflow's commands."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from flowcore.settings import Settings, Several, Where

_Ascending = (AfterValidator(sorted), Field(min_length=1))
Floats = Annotated[Several[PositiveFloat], *_Ascending]
Integers = Annotated[Several[PositiveInt], *_Ascending]


# Each grid lists its axes in the order of its classifier's signature.
class SvmGrid(Settings):
    gamma: Floats = [0.5, 1.0, 2.0]
    c: Floats = [0.3, 1.0, 3.0]


class LogisticGrid(Settings):
    c: Floats = [0.0003, 0.001, 0.003, 0.01, 0.1, 1.0]


class MlpGrid(Settings):
    hidden: Integers = [100]
    alpha: Floats = [1.0, 10.0, 30.0]
    epochs: Integers = [5, 10, 20, 40]


class Grids(Settings):
    svm: SvmGrid = SvmGrid()
    logistic: LogisticGrid = LogisticGrid()
    mlp: MlpGrid = MlpGrid()


class FeatureSettings(Settings):
    corpus: Where = Field(description="TED folder, table (CSV, TSV, JSON Lines, Parquet) or folder of .txt files")
    out: Where = Field(title="DIR", description="folder or URI for the results; the same command resumes there")
    encoder: Several[Where] = Field(
        ["minilm"],
        min_length=1,
        title="NAME",
        description="minilm, or a sentence-transformers name or folder; repeatable",
    )
    text_column: str = Field("text", title="COLUMN", description="the table's column of texts")
    id_column: str | None = Field(None, title="COLUMN", description="its column of ids (default: id, or row numbers)")
    limit: PositiveInt | None = Field(None, description="read only the first N rows")
    min_sentences: PositiveInt = Field(4, description="skip shorter documents")
    max_sentences: PositiveInt | None = Field(None, description="refuse longer documents (default: 10,000)")
    metric: Literal["angular", "cosine", "paper", "euclidean"] = Field(
        "angular", title="NAME", description="angular, cosine, paper or euclidean"
    )
    maxdim: int = Field(1, ge=1, le=8, description="top degree of the diagrams; images use degree 1")
    resolution: int = Field(30, ge=1, le=200, description="pixels along each side of an image")
    sigma: PositiveFloat = Field(0.01, title="X", description="standard deviation of each bar's Gaussian")
    gpus: int | None = Field(None, ge=0, description="GPUs to embed on (default: all that the cluster has)")
    seed: int = Field(0, ge=0, lt=2**32 - 1, description="fixes the folds, doc2vec and the MLP")


class StudySettings(FeatureSettings):
    label: Several[str] = Field(
        [],
        title="COLUMN",
        description="COLUMN, COLUMN:median or COLUMN:classes to predict; repeatable (default: label, or TED ratings)",
    )
    classifier: Several[Literal["svm", "logistic", "mlp"]] = Field(
        ["svm", "logistic", "mlp"], min_length=1, title="NAME", description="repeatable"
    )
    no_controls: bool = Field(False, description="score only the paper's two feature sets, without the length control")
    group: str | None = Field(None, title="COLUMN", description="documents that agree in this column share a fold")
    folds: int = Field(10, ge=2, description="folds of the reported cross-validation")
    ratings_per: Literal["views", "votes"] = Field(
        "views", title="WHAT", description="divide TED ratings by views or votes"
    )
    inner_folds: int = Field(3, ge=2)
    doc2vec_epochs: PositiveInt = 20
    grid: Grids = Grids()

    @property
    def feature_sets(self) -> list[str]:
        return ["baseline", "topology"] + ([] if self.no_controls else ["length", "length+topology"])


class DemoSettings(Settings):
    out: Where = Field("runs/tdaflow-demo", title="DIR", description="folder for the results")
