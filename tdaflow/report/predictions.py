"""The report of `tdaflow predict`."""

from collections.abc import Mapping

from flowcore.report.page import Page, Section, Table, time_section
from tdaflow.findings import Accounting, ClassPredictions
from tdaflow.report.page import document_section


def predictions_page(accounting: Accounting, classes: list[ClassPredictions], seconds: Mapping[str, float]) -> Page:
    rows = [
        [label, name, "; ".join(f"{title} ({one:.2f})" for title, one in surest), f"{documents:,}", f"{mean:.3f}"]
        for label, name, surest, documents, mean in classes
    ]
    caption = "The probabilities are calibrated for documents like those of the run."
    table = Table(["Label", "Class", "The surest", "Documents", "Mean probability"], rows, caption, text_columns=3)
    answer = [f"predictions.parquet gives each class's probability for {accounting.used:,} documents."]
    sections = [Section("Classes", [table]), document_section(accounting), time_section(seconds)]
    return Page("Predictions", accounting.source, answer, sections)
