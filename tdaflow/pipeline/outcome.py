"""What a command returns."""

from dataclasses import dataclass

import pandas as pd

from flowcore.report.page import Page
from flowcore.run_folder import REPORT, RunFolder
from tdaflow.pipeline.tables import documents_table
from tdaflow.report.answer import accounting
from tdaflow.report.findings import Findings


@dataclass(frozen=True, repr=False)
class Study:
    """A finished run. Printing it gives the command's summary."""

    out: str
    report: str
    documents: pd.DataFrame
    summary: str
    scores: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return self.summary


def finish(run: RunFolder, page: Page, findings: Findings, **tables: pd.DataFrame) -> Study:
    run.write_report(page)
    report = str(run.folder / REPORT)
    summary = "\n".join([*page.answer, *accounting(findings), f"Report: {report}"])
    return Study(str(run.folder), report, documents_table(findings).to_pandas(), summary, **tables)
