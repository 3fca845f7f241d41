"""How many concepts each kind of work takes on, and the refusal of more. `--help` reads this without numba."""

from collections.abc import Iterator
from contextlib import contextmanager

from flowcore.errors import UserError

MOST_CONCEPTS, MOST_LISTED, MOST_ORDERED = 1e11, 100_000_000, 20_000_000
MOST_KEPT = 20_000
"""The most stable concepts that can be asked for. Their order takes a bit for each pair."""
MOST_DRAWN = 1000
RANKINGS = ("stability", "delta")


class TooManyConcepts(UserError):
    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(f"{problem}; {advice}")
        self.problem, self.advice = problem, advice

    def __reduce__(self) -> tuple:
        return type(self), (self.problem, self.advice)


def too_many(concepts: str, limit: float) -> TooManyConcepts:
    return TooManyConcepts(
        f"the context has {concepts} concepts, over the limit of {limit:.3g}",
        "raise --max-concepts, set --min-support, or use --estimate",
    )


def check_count(count: int, limit: float) -> None:
    if count > limit:
        raise too_many(f"at least {count:,}", limit)


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """For work that has other options than those which `too_many` names."""
    try:
        yield
    except TooManyConcepts as error:
        raise TooManyConcepts(error.problem, advice) from None
