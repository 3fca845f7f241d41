"""The `boaflow` command."""

from collections.abc import Sequence

import boaflow
from boaflow.settings import (
    AblateSettings,
    CompleteSettings,
    ConceptSettings,
    ConvertSettings,
    DemoSettings,
    EmbedSettings,
    EvaluateSettings,
    GenerateSettings,
    ImplicationSettings,
    LatticeSettings,
    RuleSettings,
    TrainSettings,
)
from flowcore.cli import Command, run_program

COMMANDS = [
    Command(
        "concepts",
        "list, count or estimate a context's concepts",
        ConceptSettings,
        "boaflow.pipeline.commands:answer_concepts",
        "file",
    ),
    Command("lattice", "order and draw a context's concepts", LatticeSettings, "boaflow:draw_lattice", "file"),
    Command("rules", "list a basis of a context's association rules", RuleSettings, "boaflow:rules", "file"),
    Command(
        "implications",
        "list a context's canonical basis",
        ImplicationSettings,
        "boaflow.pipeline.commands:implications",
        "file",
    ),
    Command(
        "convert", "write a context in another format", ConvertSettings, "boaflow.pipeline.commands:convert", "file"
    ),
    Command("generate", "make random contexts with their labels", GenerateSettings, "boaflow:generate"),
    Command("train", "train a model on generated contexts", TrainSettings, "boaflow:train"),
    Command(
        "ablate", "measure a model against density, size and concept number", AblateSettings, "boaflow:ablate", "model"
    ),
    Command(
        "evaluate",
        "cluster attributes, predict links and find hidden crosses, beside controls",
        EvaluateSettings,
        "boaflow:evaluate",
        "model",
    ),
    Command("embed", "write a context's vectors, neighbours and map", EmbedSettings, "boaflow:embed", "file"),
    Command("complete", "list the blanks that most likely hide a cross", CompleteSettings, "boaflow:complete", "file"),
    Command("demo", "generate, train and ablate in a few minutes", DemoSettings, "boaflow:demo"),
]


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("boaflow", boaflow.__doc__ or "", COMMANDS, argv)
