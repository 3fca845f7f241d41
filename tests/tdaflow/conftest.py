import numpy as np
import pandas as pd
import pytest

TOPICS = {
    "sea": [
        "whale",
        "coral",
        "tide",
        "harbour",
        "sailor",
        "reef",
        "anchor",
        "current",
        "dolphin",
        "island",
        "storm",
        "lighthouse",
    ],
    "law": [
        "judge",
        "statute",
        "verdict",
        "appeal",
        "witness",
        "contract",
        "jury",
        "lawyer",
        "trial",
        "evidence",
        "court",
        "ruling",
    ],
}
FRAMES = ["The {} was near the {}.", "Nobody expected a {} after the {}!", "Is a {} really like a {}?"]


@pytest.fixture(scope="session")
def essays():
    """Made-up documents whose `label` is their topic, and whose `coin` is noise."""
    random = np.random.default_rng(0)
    rows = []
    for number in range(40):
        topic = list(TOPICS)[number % 2]
        sentences = [
            random.choice(FRAMES).format(*random.choice(TOPICS[topic], 2)) for _ in range(random.integers(15, 30))
        ]
        rows.append({"id": f"{number:03}", "text": " ".join(sentences), "label": topic, "coin": random.random()})
    return pd.DataFrame(rows)
