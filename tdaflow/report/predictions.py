"""The report of `tdaflow predict`."""

from collections.abc import Mapping

import pandas as pd

from flowcore.report.page import Page, Section, Table, time_section
from tdaflow.findings import Accounting, ClassPredictions
from tdaflow.report.page import document_section


def predictions_page(
    accounting: Accounting,
    classes: list[ClassPredictions],
    numbers: pd.DataFrame | None,
    short: int,
    seconds: Mapping[str, float],
) -> Page:
    """`short` documents had fewer sentences than the run asked for."""
    rows = [
        [label, name, "; ".join(f"{title} ({one:.2f})" for title, one in surest), f"{documents:,}", f"{mean:.3f}"]
        for label, name, surest, documents, mean in classes
    ]
    caption = "The probabilities are calibrated for documents like those of the run."
    table = Table(["Label", "Class", "The surest", "Documents", "Mean probability"], rows, caption, text_columns=3)
    sections = [Section("Classes", [table])] if rows else []
    if numbers is not None:
        rows = [[label, *(f"{one:.4g}" for one in values)] for label, *values in numbers.itertuples()]
        sections.append(Section("Numbers", [Table(["Label", "Lowest", "Mean", "Highest"], rows)]))
    what = "each class's probability" if numbers is None else "the answers"
    answer = [f"predictions.parquet gives {what} for {accounting.used:,} documents."]
    if short:
        answer.append(f"Too short for the run's diagrams, and so judged without topology: {short:,}.")
    sections += [document_section(accounting), time_section(seconds)]
    return Page("Predictions", accounting.source, answer, sections)
