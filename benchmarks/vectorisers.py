"""Each vectoriser against persim's and GUDHI's, on one core: fit and transform, on few diagrams and on many.

python benchmarks/vectorisers.py RUN_FOLDER    # a finished run, for its diagrams
"""

from measure import pin, report, timed

pin(1)

import sys
from functools import partial

import numpy as np
import pandas as pd
import persim
from gudhi import representations
from persim.persistent_entropy import persistent_entropy

import tdaflow


def peers(diagrams):
    """For each of ours, each peer's call and the factor that makes its values ours. None if they are other values."""
    image, curve = tdaflow.PersistenceImage().fit(diagrams), tdaflow.PersistenceLandscape(100).fit(diagrams)
    ranges = image.birth_range_, image.persistence_range_
    imager = persim.PersistenceImager(*ranges, image.pixel_size_, kernel_params={"sigma": 0.01**2})
    sampled = representations.PersistenceImage(0.01, lambda bar: bar[1], [30, 30], [*ranges[0], *ranges[1]])
    grid = {"start": curve.grid_[0], "stop": curve.grid_[-1], "num_steps": 100}
    return {
        tdaflow.PersistenceImage(): {
            "persim": (imager.transform, 1),
            "GUDHI (samples the Gaussians)": (sampled.fit_transform, None),
        },
        tdaflow.PersistenceLandscape(100): {
            "GUDHI": (representations.Landscape(5, 100).fit_transform, 0.5**0.5),
            "persim (snaps bars to the grid)": (
                lambda some: [persim.PersLandscapeApprox(dgms=[one], **grid) for one in some],
                None,
            ),
        },
        tdaflow.BettiCurve(100): {"GUDHI": (representations.BettiCurve(100).fit_transform, 1)},
        tdaflow.PersistenceEntropy(): {
            "GUDHI": (representations.Entropy().fit_transform, 1),
            "persim": (persistent_entropy, 1),
        },
    }


def main(run):
    bars = pd.read_parquet(f"{run}/diagrams.parquet").query("degree == 1")
    every = [np.ascontiguousarray(part[["birth", "death"]]) for _, part in bars.groupby("id") if len(part) > 9]
    for diagrams in (every[:20], every):
        for ours, others in peers(diagrams).items():
            seconds, found = timed(partial(ours.fit_transform, diagrams), 5)
            for name, (call, factor) in others.items():
                theirs, expected = timed(partial(call, diagrams), 2)
                if factor:
                    np.testing.assert_allclose(found, factor * np.reshape(expected, found.shape), atol=1e-9)
                work = f"{type(ours).__name__}, {len(diagrams):,} diagrams"
                report(work, seconds, name, theirs, "equal" if factor else "other values")


if __name__ == "__main__":
    main(*sys.argv[1:])
