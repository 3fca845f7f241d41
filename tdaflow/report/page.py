"""The sections of a tdaflow report."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from flowcore.report.page import Page, Section, Table, time_section
from tdaflow.corpus.labels import MISSING, Label
from tdaflow.evaluation.blocks import feature_set_title
from tdaflow.evaluation.classifiers import ALL_BLOCKS, CLASSIFIERS
from tdaflow.evaluation.comparison import Gain, compared_sets, corrected_mean, gain, label_gains
from tdaflow.findings import Accounting, Findings, StudyFindings
from tdaflow.report import figures
from tdaflow.report.answer import accounting_lines, answer, baseline_name, label_lines
from tdaflow.report.loops import loop_sections
from tdaflow.settings import StudySettings
from tdaflow.topology.vectorisers import Representation


def _class_sizes(label: Label) -> np.ndarray:
    return np.bincount(label.codes[label.codes != MISSING], minlength=len(label.classes))


def _interval(found: Gain, scale: float = 1, style: str = ".3f") -> str:
    return f"{scale * found.mean:{style}} ({scale * found.low:{style}} to {scale * found.high:{style}})"


def _accuracy_section(scores: pd.DataFrame, settings: StudySettings) -> Section:
    sets, (features, control) = settings.feature_sets, compared_sets(scores)
    axes = ["encoder", *(name for name in Representation._fields[1:] if scores[name].nunique() > 1), "classifier"]
    rows = []
    for (*kind, classifier), part in scores.groupby(axes, sort=False, dropna=False):
        means = part.groupby("features")["accuracy"].mean()
        names = ["" if pd.isna(value) else value for value in kind] + [CLASSIFIERS[str(classifier)].title]
        rows.append(
            [*names, *(f"{means[name]:.3f}" for name in sets), _interval(gain(part, features, control), 100, "+.1f")]
        )
    header = [
        *map(str.capitalize, axes),
        *map(feature_set_title, sets),
        f"Gain over {control}, points",
    ]
    caption = f"Mean accuracy over all labels and {settings.folds} folds (the paper's Table 1), with 95% intervals."
    return Section("Accuracy", [Table(header, rows, caption, text_columns=len(axes))])


def _label_section(scores: pd.DataFrame, labels: list[Label]) -> Section:
    gains, by_name = label_gains(scores), {label.name: label for label in labels}
    commonest = {label.name: _class_sizes(label).max() / _class_sizes(label).sum() for label in labels}
    rows = [
        [
            label.name,
            "; ".join(f"{name} ({size:,})" for name, size in zip(label.classes, _class_sizes(label), strict=True)),
            f"{np.sum(label.codes == MISSING):,}",
            f"{100 * row.gain:+.1f}",
            *("< 0.001" if p < 0.001 else f"{p:.3f}" for p in (row.p, row.p_holm)),
        ]
        for row in gains.itertuples()
        for label in [by_name[row.label]]
    ]
    header = ["Label", "Classes (documents)", "Missing", "Gain, points", "p", "p, adjusted"]
    caption = "p allows for overlapping folds. The adjusted p, by Holm's method, also allows for the number of labels."
    table = Table(header, rows, caption, text_columns=2)
    return Section("By label", [figures.per_label(scores, gains, commonest), table, *label_lines(labels)])


def _predictor_section(scores: pd.DataFrame) -> Section:
    weights = pd.DataFrame(list(map(json.loads, scores["settings"])), scores.index)
    rows = [
        [
            encoder,
            _interval(corrected_mean(part.groupby("fold")["accuracy"].mean().to_numpy())),
            f"{part['auc'].mean():.3f}",
        ]
        + [f"{weight:.2f}" for weight in weights.loc[part.index].mean()]
        for encoder, part in scores.groupby("encoder", sort=False)
    ]
    caption = (
        "Kernel ridge regression, on the same folds. The last columns are the mean weights that it gave its blocks. "
        "`tdaflow predict` uses the first row's, fitted again on all documents."
    )
    return Section("The predictor", [Table(["Encoder", "Accuracy (95% interval)", "AUC", *weights], rows, caption)])


def _diagram_section(findings: Findings) -> Section:
    pictures = [
        picture
        for encoder, loops in findings.loops.items()
        for picture in (
            figures.examples(loops, encoder),
            figures.loops_by_length(loops, encoder, findings.accounting.used),
        )
    ]
    return Section("Shapes", pictures)


def document_section(accounting: Accounting) -> Section:
    rows = [
        [reason, "; ".join(titles) + ("; …" if count > len(titles) else ""), f"{count:,}"]
        for reason, count, titles in accounting.skipped
    ]
    table = Table(["Skipped because", "Documents", "Count"], rows, "documents.parquet lists every row.", text_columns=2)
    return Section("Documents", [" ".join(accounting_lines(accounting)), *([table] if rows else [])])


def _method_section(settings: StudySettings, doc2vec_sample: int | None) -> Section:
    grids = settings.model_dump()["grid"]
    rows = [
        [
            CLASSIFIERS[name].title,
            "; ".join(f"{axis}: {', '.join(f'{v:g}' for v in values)}" for axis, values in grids[name].items()),
        ]
        for name in settings.classifier
        if name in grids
    ]
    grouping = f" So do documents with the same {settings.group}." if settings.group else ""
    grouping += " So do the texts of one row." * (len(settings.text_column) > 1)
    fitted_on = f"a random {doc2vec_sample:,}" if doc2vec_sample else "all"
    fitted_once = (
        f" doc2vec has 200 dimensions. It is fitted once, on {fitted_on} texts and no labels, "
        "so it has seen the words of test documents but never their labels."
        f"{' Every vector is then inferred from it.' if doc2vec_sample else ''}"
    )
    shape = ", ".join(
        f"{name} {' or '.join(map(str, getattr(settings, name)))}"
        for name in ("metric", "vectoriser", "resolution", "sigma")
    )
    return Section(
        "Method",
        [
            f"The baseline is {baseline_name(settings)}.{fitted_once if 'doc2vec' in settings.baseline else ''}",
            f"Topology is the persistence in degree {' and '.join(map(str, settings.degree))} of "
            f"{settings.sample or 'all'} of a document's sentences ({shape}). Length is the logarithm of the number of "
            "sentences; beside it, a cubic polynomial of length is first regressed out of topology. Shuffled topology "
            "is another document's. All ranges and scaling are fitted on each fold's training documents.",
            f"All labels share {settings.folds} folds (seed {settings.seed}). Copies of a text share a fold.{grouping} "
            f"Each label's settings are chosen from the grid below by {settings.inner_folds}-fold cross-validation "
            "inside each training fold. Intervals allow for the overlap between training folds.",
            Table(["Classifier", "Grid"], rows, text_columns=2),
        ],
    )


def features_page(findings: Findings, seconds: Mapping[str, float]) -> Page:
    accounting = findings.accounting
    headline = [
        f"With {encoder}, the {accounting.used:,} documents have {loops.total:,} loops in all."
        for encoder, loops in findings.loops.items()
    ]
    sections = [
        *loop_sections(findings),
        _diagram_section(findings),
        document_section(accounting),
        time_section(seconds),
    ]
    return Page("The shapes of the texts", accounting.source, headline, sections)


def study_page(findings: Findings, study: StudyFindings, settings: StudySettings, seconds: Mapping[str, float]) -> Page:
    scores, accounting = study.scores, findings.accounting
    predicted, compared = scores[scores["features"] == ALL_BLOCKS], scores[scores["features"] != ALL_BLOCKS]
    sections = [
        *([_accuracy_section(compared, settings), _label_section(compared, study.labels)] if len(compared) else []),
        *([_predictor_section(predicted)] if len(predicted) else []),
        *loop_sections(findings),
        _diagram_section(findings),
        document_section(accounting),
        _method_section(settings, study.doc2vec_sample),
        time_section(seconds),
    ]
    return Page("Does shape add to words?", accounting.source, answer(study, accounting.used, settings), sections)
