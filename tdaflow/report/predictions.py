"""The report of `tdaflow predict`."""

from collections.abc import Mapping

import pandas as pd

from flowcore.report.page import Page, Section, Table, time_section
from tdaflow.report.findings import Findings
from tdaflow.report.page import document_section

_SUREST = 3


def predictions_page(findings: Findings, predictions: pd.DataFrame, seconds: Mapping[str, float]) -> Page:
    titles = {document.id: document.title for document in findings.used}
    rows = []
    for (label, name), part in predictions.groupby(["label", "class"], sort=False):
        chosen = part[part["predicted"]]
        surest = chosen.nlargest(_SUREST, "probability")
        examples = "; ".join(f"{titles[one.id]} ({one.probability:.2f})" for one in surest.itertuples())
        rows.append([label, name, examples, f"{len(chosen):,}", f"{part['probability'].mean():.3f}"])
    caption = "The probabilities are calibrated for documents like those of the run."
    table = Table(["Label", "Class", "The surest", "Documents", "Mean probability"], rows, caption, text_columns=3)
    answer = [f"predictions.parquet gives each class's probability for {len(findings.used):,} documents."]
    sections = [Section("Classes", [table]), document_section(findings), time_section(seconds)]
    return Page("Predictions", findings.source, answer, sections)
