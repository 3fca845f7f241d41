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


class CorpusSettings(Settings):
    corpus: Where = Field(description="TED folder, table (CSV, TSV, JSON Lines, Parquet) or folder of .txt files")
    out: Where = Field(title="DIR", description="folder or URI for the results; the same command resumes there")
    text_column: str = Field("text", title="COLUMN", description="the table's column of texts")
    id_column: str | None = Field(None, title="COLUMN", description="its column of ids (default: id, or row numbers)")
    vector_column: str | None = Field(
        None, title="COLUMN", description="its column of your own vectors (default: vector, if it has no texts)"
    )
    limit: PositiveInt | None = Field(None, description="read only the first N rows")
    min_sentences: PositiveInt = Field(4, description="skip shorter documents")
    max_sentences: PositiveInt | None = Field(None, description="refuse longer documents (default: 10,000)")
    gpus: int | None = Field(None, ge=0, description="GPUs to embed on (default: all that the cluster has)")


class FeatureSettings(CorpusSettings):
    encoder: Several[Where] = Field(
        ["minilm"],
        min_length=1,
        title="NAME",
        description="minilm, bert, use:PATH, infersent:PATH, gensen:PATH, any of those three as NAME-stand-in, "
        "or a sentence-transformers name or folder; repeatable",
    )
    sample: int | None = Field(None, ge=2, description="find shapes in N sentences of each document; skip shorter ones")
    metric: Several[Literal["angular", "cosine", "paper", "euclidean"]] = Field(
        ["angular"], min_length=1, title="NAME", description="angular, cosine, paper or euclidean; repeatable"
    )
    degree: Annotated[Several[Annotated[int, Field(ge=0, le=8)]], *_Ascending] = Field(
        [1], description="features from 0 (clusters), 1 (loops) or 2 (voids); repeat it to join several"
    )
    maxdim: int = Field(1, ge=1, le=8, description="write diagrams up to at least this degree")
    vectoriser: Several[Literal["image", "landscape", "betti", "entropy"]] = Field(
        ["image"], min_length=1, title="NAME", description="image, landscape, betti or entropy; repeatable"
    )
    resolution: Several[Annotated[int, Field(ge=1, le=200)]] = Field(
        [30], min_length=1, description="pixels along a side of an image, or points along a curve; repeatable"
    )
    sigma: Several[PositiveFloat] = Field(
        [0.01], min_length=1, title="X", description="standard deviation of each bar's Gaussian; repeatable"
    )
    loops: int = Field(5, ge=0, description="how many of each document's longest loops to trace")
    seed: int = Field(0, ge=0, lt=2**32 - 1, description="fixes the samples, the folds and the classifiers")

    @property
    def top_degree(self) -> int:
        return max(self.maxdim, *self.degree)


class StudySettings(FeatureSettings):
    label: Several[str] = Field(
        [],
        title="COLUMN",
        description="COLUMN, COLUMN:median or COLUMN:classes to predict; repeatable (default: label, or TED ratings)",
    )
    classifier: Several[Literal["svm", "logistic", "mlp", "ridge"]] = Field(
        ["svm", "logistic", "mlp", "ridge"],
        min_length=1,
        title="NAME",
        description="repeatable; ridge is what `tdaflow predict` uses",
    )
    baseline: Several[Literal["doc2vec", "embedding", "tfidf", "counts"]] = Field(
        [],
        title="BLOCK",
        description="what topology must add to: doc2vec, embedding, tfidf or counts; repeatable "
        "(default: doc2vec, or embedding for vectors without texts)",
    )
    no_controls: bool = Field(False, description="score only the paper's two feature sets")
    no_predictor: bool = Field(False, description="store no predictor for `tdaflow predict`")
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
        return ["baseline", "topology"] + ([] if self.no_controls else ["shuffled", "length", "length+topology"])


class PredictSettings(CorpusSettings):
    run_dir: Where = Field(
        description="a folder that `tdaflow run` wrote; its columns and limits are the defaults here"
    )
    encoder: Where | None = Field(None, title="NAME", description="where the run's encoder is now, if it has moved")


class DemoSettings(Settings):
    out: Where = Field("runs/tdaflow-demo", title="DIR", description="folder for the results")
