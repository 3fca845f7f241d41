"""Luxenburger's basis of association rules: from each intent to what each of its lower covers adds."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.sets import Sets, classes_of_equal_sets, taken
from boaflow.lattice.derivation import Derivation
from boaflow.lattice.limits import MOST_ORDERED, advising
from boaflow.lattice.order import Order, clarify_for_order, find_order
from flowcore.errors import UserError, shown
from flowcore.kernels import compiled
from flowcore.row_blocks import slices_by_size

if TYPE_CHECKING:
    import pandas as pd

ADVICE = "set a higher --min-support, or raise --max-concepts"
_NAMES_AT_ONCE = 1 << 20


class Rules(NamedTuple):
    """Rule `k` leads from `premises[premise_of[k]]` to `conclusions[conclusion_of[k]]`. Rules share those sets."""

    premises: Sets
    premise_of: np.ndarray
    conclusions: Sets
    conclusion_of: np.ndarray
    measures: dict[str, np.ndarray]

    def batches(self) -> Iterator[tuple[Sets, Sets, *tuple[np.ndarray, ...]]]:
        """The premises, the conclusions and each measure, a bounded part at a time."""
        sizes = self.premises.sizes[self.premise_of] + self.conclusions.sizes[self.conclusion_of]
        for block in slices_by_size(sizes, _NAMES_AT_ONCE):
            premises = taken(self.premises, self.premise_of[block])
            conclusions = taken(self.conclusions, self.conclusion_of[block])
            yield premises, conclusions, *(values[block] for values in self.measures.values())


@compiled
def _added_attributes(intents: Sets, lowers: np.ndarray, uppers: np.ndarray) -> Sets:
    starts = np.zeros(len(lowers) + 1, np.int64)
    for edge, (lower, upper) in enumerate(zip(lowers, uppers)):  # noqa: B905 (numba's zip has no `strict`)
        added = intents.starts[lower + 1] - intents.starts[lower] - intents.starts[upper + 1] + intents.starts[upper]
        starts[edge + 1] = starts[edge] + added
    items = np.empty(starts[-1], np.int32)
    for edge in range(len(lowers)):
        filled, place, end = starts[edge], intents.starts[uppers[edge]], intents.starts[uppers[edge] + 1]
        for k in range(intents.starts[lowers[edge]], intents.starts[lowers[edge] + 1]):
            if place < end and intents.items[place] == intents.items[k]:
                place += 1
            else:
                items[filled] = intents.items[k]
                filled += 1
    return Sets(starts, items)


def rules_of(context: Context, order: Order, min_confidence: float) -> Rules:
    """By the falling support of their premises."""
    lowers, uppers = order.edges.T
    confidence = order.support[lowers] / order.support[uppers]
    kept = np.flatnonzero(confidence >= min_confidence)
    kept = kept[np.sort(uppers[kept].astype(np.int64) << 32 | np.arange(len(kept))) & 0xFFFFFFFF]
    lowers, uppers, confidence = lowers[kept], uppers[kept], confidence[kept]

    added = _added_attributes(order.intents, lowers, uppers)
    conclusion_of, firsts = classes_of_equal_sets(added, True)
    conclusions = taken(added, firsts)
    # A conclusion that no object has is that of a rule with no confidence, whose lift is then 0.
    shares = np.maximum(Derivation(context).supports(conclusions), 1) / max(len(context.objects), 1)
    measures = {"support": order.support[lowers], "confidence": confidence, "lift": confidence / shares[conclusion_of]}
    is_new_premise = np.diff(uppers, prepend=-1) != 0
    premises = taken(order.intents, uppers[is_new_premise])
    return Rules(premises, np.cumsum(is_new_premise) - 1, conclusions, conclusion_of, measures)


def _tuples(sets: Sets, names: Sequence[Any]) -> np.ndarray:
    return np.fromiter(sets.named(names), object, len(sets.starts) - 1)


def association_rules(
    context: Any, min_support: float = 1, min_confidence: float = 0, max_concepts: float = MOST_ORDERED
) -> pd.DataFrame:
    """A rule for each edge of the lattice: `premise`, `conclusion`, `support`, `confidence` and `lift`.

    With the implications of `canonical_basis`, these imply every association rule within the same bounds.

    >>> association_rules(Context([[1, 0], [1, 1], [0, 0]], attributes=["swims", "white"]), min_confidence=0.6)
      premise conclusion  support  confidence  lift
    0      ()   (swims,)        2    0.666667   1.0
    """
    import pandas as pd

    if not (isinstance(min_confidence, Real) and 0 <= float(min_confidence) <= 1):
        raise UserError(f"min_confidence is {shown(min_confidence)}; give a share from 0 to 1, such as 0.8")
    context, least = as_context(context), float(str(min_confidence))  # by its digits, as for `min_support`
    with advising(ADVICE):
        order = find_order(clarify_for_order(context, min_support), max_concepts, least)
    rules = rules_of(context, order, least)
    sides = {
        "premise": _tuples(rules.premises, context.attributes)[rules.premise_of],
        "conclusion": _tuples(rules.conclusions, context.attributes)[rules.conclusion_of],
    }
    return pd.DataFrame(sides | rules.measures, copy=False)
