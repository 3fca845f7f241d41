"""One progress bar per stage, and notices, on standard error."""

import sys

from tqdm import tqdm

SILENT_SECONDS = 5
"""The delay for work that is usually over at once."""


def tell(notice: str) -> None:
    tqdm.write(notice, sys.stderr)


def progress_bar(stage: str, total: float, unit: str, delay: float = 0) -> tqdm:
    """A bar shows only once `delay` seconds have passed."""
    # Results come in bursts, so the estimate uses the mean rate. A log file wants few updates.
    return tqdm(
        desc=stage,
        total=total,
        unit=f" {unit}",
        unit_scale=total >= 10_000,
        smoothing=0,
        delay=delay,
        mininterval=0.2 if sys.stderr.isatty() else 30,
    )
