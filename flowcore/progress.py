"""One progress bar per stage, on standard error."""

import sys

from tqdm import tqdm


def progress_bar(stage: str, total: float, unit: str) -> tqdm:
    # Results come in bursts, so the estimate uses the mean rate. A log file wants few updates.
    return tqdm(
        desc=stage,
        total=total,
        unit=f" {unit}",
        unit_scale=total >= 10_000,
        smoothing=0,
        mininterval=0.2 if sys.stderr.isatty() else 30,
    )
