"""What a command with a report returns."""

from dataclasses import dataclass

import pandas as pd

from flowcore.report.page import Page
from flowcore.run_folder import REPORT, RunFolder


@dataclass(frozen=True, repr=False)
class Outcome:
    """A finished run. Printing it gives the command's summary."""

    out: str
    report: str
    answer: list[str]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return "\n".join([*self.answer, f"Report: {self.report}"])


def finish(run: RunFolder, page: Page, tables: dict[str, pd.DataFrame]) -> Outcome:
    run.write_report(page)
    return Outcome(str(run.folder), str(run.folder / REPORT), list(page.answer), tables)
