"""The sections of a tdaflow report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from flowcore.report.page import Page, Section, Table, time_section
from tdaflow.corpus.labels import MISSING, Label
from tdaflow.evaluation.comparison import gain
from tdaflow.report import figures
from tdaflow.report.answer import accounting, answer
from tdaflow.report.findings import Findings
from tdaflow.settings import StudySettings

_CLASSIFIERS = {"svm": "SVM", "logistic": "Logistic regression", "mlp": "MLP"}
_MOST_LISTED = 10


def _class_sizes(label: Label) -> np.ndarray:
    return np.bincount(label.codes[label.codes != MISSING], minlength=len(label.classes))


def _accuracy_section(scores: pd.DataFrame, settings: StudySettings) -> Section:
    sets = settings.feature_sets
    control = "baseline" if settings.no_controls else "length"
    rows = []
    for (encoder, classifier), part in scores.groupby(["encoder", "classifier"], sort=False):
        means = part.groupby("features")["accuracy"].mean()
        difference = str(gain(part, sets[-1], control)).replace(" points", "").replace("95% interval ", "")
        rows.append([encoder, _CLASSIFIERS[str(classifier)], *(f"{means[name]:.3f}" for name in sets), difference])
    header = ["Encoder", "Classifier", *(figures.FEATURE_NAMES[name] for name in sets), f"Gain over {control}, points"]
    caption = f"Mean accuracy over all labels and {settings.folds} folds (the paper's Table 1), with 95% intervals."
    return Section("Accuracy", [Table(header, rows, caption, text_columns=2)])


def _label_section(scores: pd.DataFrame, labels: list[Label], settings: StudySettings) -> Section:
    commonest = {label.name: _class_sizes(label).max() / _class_sizes(label).sum() for label in labels}
    classifier = settings.classifier[0]
    shown = scores[scores["classifier"] == classifier]
    plots = [
        figures.per_label(part, commonest, f"{_CLASSIFIERS[classifier]}, with {encoder}")
        for encoder, part in shown.groupby("encoder", sort=False)
    ]
    rows = [
        [
            label.name,
            "; ".join(f"{name} ({size:,})" for name, size in zip(label.classes, _class_sizes(label), strict=True)),
            f"{np.sum(label.codes == MISSING):,}",
        ]
        for label in labels
    ]
    return Section("By label", [*plots, Table(["Label", "Classes (documents)", "Missing"], rows, text_columns=2)])


def _shape_section(findings: Findings) -> Section:
    plots = (figures.samples, figures.loops_by_length)
    return Section("Shapes", [plot(findings, encoder) for encoder in findings.shapes for plot in plots])


def _document_section(findings: Findings) -> Section:
    skipped: dict[str, list[str]] = {}
    for document in findings.documents:
        if document.skipped:
            skipped.setdefault(document.skipped, []).append(document.title)
    rows = [
        [reason, "; ".join(titles[:_MOST_LISTED]) + ("; …" if len(titles) > _MOST_LISTED else ""), f"{len(titles):,}"]
        for reason, titles in skipped.items()
    ]
    table = Table(["Skipped because", "Documents", "Count"], rows, "documents.parquet lists every row.", text_columns=2)
    return Section("Documents", [" ".join(accounting(findings)), *([table] if rows else [])])


def _method_section(settings: StudySettings) -> Section:
    grids = settings.grid.model_dump()
    rows = [
        [
            _CLASSIFIERS[name],
            "; ".join(f"{axis}: {', '.join(f'{v:g}' for v in values)}" for axis, values in grids[name].items()),
        ]
        for name in settings.classifier
    ]
    grouping = f" So do documents with the same {settings.group}." if settings.group else ""
    return Section(
        "Method",
        [
            "The baseline is doc2vec with 200 dimensions. It is fitted once, on all texts and no labels, "
            "so it has seen the words of the test documents but never their labels.",
            f"Topology is a {settings.resolution} by {settings.resolution} persistence image of the loops among a "
            f"document's sentences ({settings.metric} distance, sigma {settings.sigma:g}). Length is the logarithm of "
            "the number of sentences. The images' range and all scaling are fitted on each fold's training documents.",
            f"All labels share {settings.folds} folds (seed {settings.seed}). Copies of a text share a fold.{grouping} "
            f"Each label's settings are chosen from the grid below by {settings.inner_folds}-fold cross-validation "
            "inside each training fold. Intervals allow for the overlap between training folds.",
            Table(["Classifier", "Grid"], rows, text_columns=2),
        ],
    )


def features_page(findings: Findings, seconds: Mapping[str, float]) -> Page:
    headline = [
        f"With {encoder}, the {len(shapes):,} documents have {len(findings.bars[encoder].births):,} loops in all."
        for encoder, shapes in findings.shapes.items()
    ]
    sections = [_shape_section(findings), _document_section(findings), time_section(seconds)]
    return Page("The shapes of the texts", findings.source, headline, sections)


def study_page(
    findings: Findings, labels: list[Label], scores: pd.DataFrame, settings: StudySettings, seconds: Mapping[str, float]
) -> Page:
    sections = [
        _accuracy_section(scores, settings),
        _label_section(scores, labels, settings),
        _shape_section(findings),
        _document_section(findings),
        _method_section(settings),
        time_section(seconds),
    ]
    return Page("Does shape add to words?", findings.source, answer(scores), sections)
