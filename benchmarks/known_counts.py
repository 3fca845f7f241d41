"""Read real contexts with no options, and check their sizes and counts against a table of right answers.

python benchmarks/known_counts.py CONTEXTS_FOLDER    # with expected.tsv: file, objects, attributes, crosses, concepts
"""

import csv
import sys
from pathlib import Path

import boaflow


def known(folder):
    with Path(folder, "expected.tsv").open() as table:
        for name, *numbers in list(csv.reader(table, delimiter="\t"))[1:]:
            yield name, boaflow.read_context(Path(folder, name)), tuple(map(int, numbers))


def main(folder):
    checked = 0
    for name, context, expected in known(folder):
        found = (*context.shape, context.crosses, boaflow.count_concepts(context))
        assert found == expected, (name, found, expected)
        checked += 1
    print(f"All {checked} contexts are right.")


if __name__ == "__main__":
    main(*sys.argv[1:])
