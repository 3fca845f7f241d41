"""The whole study against `plain_study.py`, with one setting per classifier, and our peak memory.

python benchmarks/plain_study.py TED_FOLDER plain.json
python benchmarks/study.py TED_FOLDER plain.json NEW_RUN_FOLDER
"""

import json
import sys
from pathlib import Path

import pandas as pd
from measure import report, watched

JOB = Path(__file__).with_name("one-setting.yaml")


def main(corpus, plain, out):
    assert not Path(out).exists(), "a resumed run would do less work"
    seconds, largest, _ = watched("tdaflow", "run", corpus, "--out", out, "--config", JOB)
    peer = json.loads(Path(plain).read_text())
    accuracy = pd.read_parquet(f"{out}/scores.parquet").groupby(["classifier", "features"])["accuracy"].mean()
    gap = max(abs(value - peer["accuracy"][" ".join(name)]) for name, value in accuracy.items())
    report("The whole study", seconds, "plain script", sum(peer["seconds"].values()), f"accuracies within {gap:.3f}")
    print(f"The largest process held {largest:.2f} GiB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
