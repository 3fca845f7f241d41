"""The settings of boaflow's commands."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from flowcore.settings import Settings, Several, Where

_LONGEST_SIDE = 2000


class ReadSettings(Settings):
    file: Where = Field(description="a context: .cxt, .ctx, .csv, FIMI .dat, .cex or .slf, gzipped or not")
    format: str | None = Field(
        None, title="NAME", description="cxt, cex, slf, fimi, csv, or a layout of CSV: table, matrix, pairs"
    )
    scale: Literal["nominal"] | None = Field(
        None, title="nominal", description="read many-valued columns, with an attribute for each value"
    )
    header: bool | None = Field(None, title="yes|no", description="whether a CSV file's first row names its columns")
    part: PositiveInt | None = Field(None, description="which context of a .cex file that has several")


class ConvertSettings(ReadSettings):
    out: Where = Field(title="FILE", description="a .cxt, .csv or .dat file, with .gz to compress it")


class ImplicationSettings(ReadSettings):
    out: Where | None = Field(None, title="FILE", description="write a .txt, .csv, .jsonl or .parquet file")
    max_concepts: PositiveFloat | None = Field(
        None, description="refuse a larger lattice (default: 1e11 to count it, 1e8 for anything that lists)"
    )


class ConceptSettings(ImplicationSettings):
    count: bool = Field(False, description="print just the number of concepts")
    estimate: bool = Field(False, description="estimate that number, with a 95%% interval")
    co_intent: Where | None = Field(
        None, title="FILE", description="count, and write the co-intent matrix to a .csv or .parquet file"
    )
    min_support: NonNegativeInt = Field(0, description="only concepts with at least N objects")
    work: Where | None = Field(None, title="DIR", description="keep finished subtrees here, to resume from")
    seed: NonNegativeInt = Field(0, description="for --estimate")

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if self.estimate and (self.count or self.co_intent):
            raise ValueError("--estimate goes with neither --count nor --co-intent; choose one")
        return self


def _checked_size(size: str) -> str:
    match = re.fullmatch(r"(\d+)\s*[xX×]\s*(\d+)", size.strip())
    if not match or not all(1 <= int(side) <= _LONGEST_SIDE for side in match.groups()):
        raise ValueError(f"size {size!r}: write objects by attributes, such as 20x30, each from 1 to {_LONGEST_SIDE}")
    return "x".join(str(int(side)) for side in match.groups())


class GenerateSettings(Settings):
    out: Where = Field(title="DIR", description="folder or URI for the results; the same command resumes there")
    train: NonNegativeInt = Field(5000, description="contexts for training, those for development included")
    test: NonNegativeInt = Field(1000, description="contexts for testing")
    dev_share: float = Field(0.1, ge=0, le=1, title="X", description="the share of --train kept for development")
    size: Several[Annotated[str, AfterValidator(_checked_size)]] = Field(
        ["5x5", "10x10", "10x20", "20x10", "20x20"],
        min_length=1,
        title="NxM",
        description="objects by attributes; repeatable",
    )
    density: Several[Annotated[float, Field(ge=0, le=1)]] = Field(
        [0.3], min_length=1, title="X", description="expected share of crosses; repeatable"
    )
    generator: Several[Literal["independent", "dirichlet"]] = Field(
        ["independent"], min_length=1, title="NAME", description="independent cells or dirichlet rows; repeatable"
    )
    max_intents: NonNegativeInt = Field(100_000, description="store the intents of lattices up to this size")
    max_exact: PositiveFloat = Field(1e8, description="estimate the labels of larger lattices, and mark them")
    seed: NonNegativeInt = Field(0, description="fixes every context")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.train + self.test:
            raise ValueError("--train and --test are both 0; ask for some contexts")
        return self
