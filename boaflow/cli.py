"""The `boaflow` command."""

from collections.abc import Sequence

import boaflow
from boaflow.settings import ConceptSettings, ConvertSettings, GenerateSettings, ImplicationSettings
from flowcore.cli import Command, run_program

COMMANDS = [
    Command(
        "concepts",
        "list, count or estimate a context's concepts",
        ConceptSettings,
        "boaflow.pipeline.questions:answer_concepts",
        "file",
    ),
    Command(
        "implications",
        "list a context's canonical basis",
        ImplicationSettings,
        "boaflow.pipeline.questions:implications",
        "file",
    ),
    Command(
        "convert", "write a context in another format", ConvertSettings, "boaflow.pipeline.questions:convert", "file"
    ),
    Command("generate", "make random contexts with their labels", GenerateSettings, "boaflow:generate"),
]


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("boaflow", boaflow.__doc__ or "", COMMANDS, argv)
