"""The `tdaflow` command."""

from collections.abc import Sequence

import tdaflow
from flowcore.cli import Command, run_program
from tdaflow.settings import DemoSettings, FeatureSettings, PredictSettings, StudySettings

COMMANDS = [
    Command(
        "run",
        "judge whether topology adds to the words and the controls, and write a report",
        StudySettings,
        "tdaflow:run",
        "corpus",
    ),
    Command(
        "features",
        "write persistence diagrams and images; needs no labels",
        FeatureSettings,
        "tdaflow:features",
        "corpus",
    ),
    Command(
        "predict",
        "give new documents' probabilities from a finished run",
        PredictSettings,
        "tdaflow:predict",
        "run_dir corpus",
    ),
    Command("demo", "run the study on State of the Union addresses", DemoSettings, "tdaflow:demo"),
]


def main(argv: Sequence[str] | None = None) -> int:
    return run_program("tdaflow", tdaflow.__doc__ or "", COMMANDS, argv)
