"""A report's named figures and tables, as files for a paper."""

import csv
import io
from collections.abc import Iterator

from flowcore.delimited import guarded
from flowcore.report.page import Page, Picture, Table

_LATEX = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"\textsuperscript{2}",
    # After the end of a row, LaTeX would read these as its options.
    "[": "{[}",
    "*": "{*}",
}
_SIGNS = "≥geq ≤leq ≠neq ≈approx ×times ÷div ±pm ·cdot ∞infty ∈in ∉notin ⊂subset ⊆subseteq ∩cap ∪cup ∅emptyset"
_LOGIC = "¬neg ∧wedge ∨vee →rightarrow ←leftarrow ⇒Rightarrow ⊤top ⊥bot"
_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu νnu ξxi πpi ρrho σsigma "
    "τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega"
)
_LATEX |= {entry[0]: f"$\\{entry[1:]}$" for entry in f"{_SIGNS} {_LOGIC} {_GREEK}".split()}
_LATEX |= {"−": "$-$", "°": r"$^\circ$", "³": r"\textsuperscript{3}"}


def as_csv(table: Table) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(guarded, table.header))
    for row in table.rows:
        names, numbers = row[: table.text_columns], row[table.text_columns :]
        writer.writerow([*(guarded(str(name)) for name in names), *(str(one).replace(",", "") for one in numbers)])
    return text.getvalue().encode("utf-8-sig")


def as_latex_text(cell: object) -> str:
    """Text that runs no command, with common signs and Greek letters in math mode."""
    return "".join(_LATEX.get(mark, mark if mark.isprintable() else " ") for mark in str(cell))


def as_latex(table: Table) -> bytes:
    """A `tabular` that needs no package."""
    names = table.text_columns
    rows = [
        [*map(as_latex_text, row[:names]), *(as_latex_text(number).replace("-", "$-$") for number in row[names:])]
        for row in table.rows
    ]
    header, *body = (" & ".join(cells) + r" \\" for cells in [list(map(as_latex_text, table.header)), *rows])
    opening = rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(table.header) - names)}}}"
    lines = [
        f"% {as_latex_text(table.caption)}",
        opening,
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([*lines, ""]).encode()


def files_of(page: Page) -> Iterator[tuple[str, bytes]]:
    for part in (part for section in page.sections for part in section.parts):
        if isinstance(part, Picture) and part.name:
            yield f"figure-{part.name}.svg", part.svg
        elif isinstance(part, Table) and part.name:
            yield f"table-{part.name}.csv", as_csv(part)
            yield f"table-{part.name}.tex", as_latex(part)
