"""Time per item and the driver's memory as jobs grow, and two nodes against one.

python benchmarks/scale.py documents FOLDER           # the default study on 2,500 and 25,000 given clouds
python benchmarks/scale.py contexts FOLDER            # the paper's set, 100,000 and a million contexts of it
python benchmarks/scale.py nodes FOLDER [TED_FOLDER]  # the mapped stages on one and two one-CPU nodes
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from measure import pin

from flowcore.local_cluster import local_cluster

POINTS, DIMENSIONS = 100, 64


def run(out, *arguments, variables=None):
    """The command's seconds, its driver's most GiB, and its seconds by stage."""
    assert not out.exists(), "a resumed run would do less work"
    start, largest = time.perf_counter(), 0
    command = [sys.executable, "-m", *map(str, arguments), "--out", out]
    driver = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (variables or {}))
    while driver.poll() is None:
        largest = max(largest, driver.memory_info().rss)
        time.sleep(0.1)
    assert driver.returncode == 0
    return time.perf_counter() - start, largest / 2**30, json.loads((out / "run.json").read_text())["seconds"]


def show(count, unit, seconds, memory, stages):
    working = seconds - stages["start Ray"]
    parts = ", ".join(f"{name} {spent:.1f}" for name, spent in stages.items())
    print(
        f"| {count:,} {unit} | {seconds:.0f} s | {1e3 * working / count:.3g} ms each | {memory:.2f} GiB | {parts} |",
        flush=True,
    )


def write_clouds(file, count):
    """Noisy rings and discs in random planes."""
    random, writer = np.random.default_rng(0), None
    for start in range(0, count, 500):
        is_ring = random.random(500) < 0.5
        radii = np.where(is_ring[:, None], 1, np.sqrt(2 * random.random((500, POINTS))))
        flat = (radii * np.exp(2j * np.pi * random.random((500, POINTS)))).view(float).reshape(500, POINTS, 2)
        points = flat @ random.normal(size=(500, 2, DIMENSIONS)) + random.normal(4, 1, (500, POINTS, DIMENSIONS))
        vectors = pa.FixedSizeListArray.from_arrays(points.astype(np.float32).ravel(), DIMENSIONS)
        table = pa.table(
            {"id": np.arange(start, start + 500).repeat(POINTS), "label": is_ring.repeat(POINTS), "vector": vectors}
        )
        writer = writer or pq.ParquetWriter(file, table.schema)
        writer.write_table(table)
    writer.close()


def documents(folder):
    for count in (2500, 25_000):
        write_clouds(file := folder / f"{count}.parquet", count)
        show(count, "documents", *run(folder / f"study-{count}", "tdaflow", "run", file, "--folds", 3))


def contexts(folder):
    for count in (100_000, 1_000_000):
        show(count, "contexts", *run(folder / f"set-{count}", "boaflow", "generate", "--train", count, "--test", 0))


def nodes(folder, ted=None):
    jobs = {
        "embed": ["tdaflow", "features", ted, "--limit", 250],
        "generate": ["boaflow", "generate", "--size", "120x120", "--max-intents", 0, "--train", 5000, "--test", 0],
    }
    if ted is None:
        del jobs["embed"]
    spent = {}
    for count in (2, 1):
        pin(count)  # or the one node's own services, and the driver, would have a second core for free
        with local_cluster(count) as cluster:
            for stage, job in jobs.items():
                spent[stage, count] = run(folder / f"{stage}-{count}", *job, variables=cluster.variables)[2][stage]
    for stage in jobs:
        alone, together = spent[stage, 1], spent[stage, 2]
        print(f"| {stage} | {alone:.1f} s | {together:.1f} s | {alone / together:.2f}x |")


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    {"documents": documents, "contexts": contexts, "nodes": nodes}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
