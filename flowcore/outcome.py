"""What a command returns."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

Tables = Mapping[str, "pd.DataFrame | Callable[[], pd.DataFrame]"]
"""A table that may be large is given as a function, which is called only if somebody asks for the table."""


class Outcome:
    """A finished run. Printing it gives the command's summary. Each of its `tables` is also an attribute."""

    def __init__(
        self, out: str, report: str, answer: Sequence[str], tables: Tables, page: str, facts: Mapping[str, object]
    ) -> None:
        vars(self).update(facts)
        self._page = page
        self.out, self.report, self.answer, self._tables = out, report, list(answer), dict(tables)

    def _table(self, name: str) -> pd.DataFrame:
        table = self._tables[name]
        self._tables[name] = frame = table() if callable(table) else table
        return frame

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: self._table(name) for name in self._tables}

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("_tables", ()):
            raise AttributeError(f"this run has no {name!r}")
        return self._table(name)

    @property
    def summary(self) -> str:
        return "\n".join([*self.answer, f"Report: {self.report}"])

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        """For a notebook: the summary, and the report in a frame that has no access to the notebook."""
        lines = "<br>".join(map(escape, self.summary.splitlines()))
        frame = f'<iframe sandbox="allow-scripts" width="100%" height="700" srcdoc="{escape(self._page)}"></iframe>'
        return f"<p>{lines}</p><details><summary>The report</summary>{frame}</details>"
