"""The `tdaflow` command."""

from collections.abc import Sequence

import tdaflow
from flowcore.cli import Command, run_program
from tdaflow.settings import DemoSettings, FeatureSettings, StudySettings

# The lambdas put off importing the pipeline until a command runs.
COMMANDS = [
    Command(
        "run",
        "score classifiers with and without topology, and write a report",
        StudySettings,
        lambda **options: tdaflow.run(**options),
        "corpus",
    ),
    Command(
        "features",
        "write persistence diagrams and images; needs no labels",
        FeatureSettings,
        lambda **options: tdaflow.features(**options),
        "corpus",
    ),
    Command(
        "demo", "run the study on State of the Union addresses", DemoSettings, lambda **options: tdaflow.demo(**options)
    ),
]


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("tdaflow", tdaflow.__doc__ or "", COMMANDS, argv)
