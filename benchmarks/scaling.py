"""One lattice over Ray.

python benchmarks/scaling.py workers    # two workers against one, at 300x300; workers already started
python benchmarks/scaling.py 500        # the command on a 500x500 context: count and co-intent
"""

import sys
import tempfile
from functools import partial

from measure import report, timed, watched

import boaflow
from flowcore.ray_session import ray_session


def workers():
    jobs = {
        "co-intent, density 0.3": partial(boaflow.count_on_ray, boaflow.random_context(300, 300), co_intent=True),
        "count, density 0.3": partial(boaflow.count_on_ray, boaflow.random_context(300, 300)),
        "count, density 0.35": partial(boaflow.count_on_ray, boaflow.random_context(300, 300, 0.35)),
    }
    runs = {}
    for cpus in (1, 2):
        with ray_session(cpus=cpus):
            boaflow.count_on_ray(boaflow.random_context(250, 250), co_intent=True)
            runs[cpus] = [timed(job, 3) for job in jobs.values()]
    for name, (alone, expected), (together, found) in zip(jobs, runs[1], runs[2], strict=True):
        assert found.concepts == expected.concepts
        report(f"Two workers, 300x300, {name}", together, "one worker", alone, f"{found.concepts:,} concepts")


def largest():
    context = boaflow.random_context(500, 500)
    with tempfile.TemporaryDirectory() as folder:
        boaflow.write_context(context, file := f"{folder}/context.cxt")
        options = ["--co-intent", f"{folder}/pairs.parquet", "--work", f"{folder}/work"]
        seconds, memory, count = watched("boaflow", "concepts", file, *options)
    print(f"{int(count):,} concepts in {seconds:.0f} s; the largest process held {memory:.2f} GiB.")
    print("Estimated in {:.1f} s: {}".format(*timed(partial(boaflow.estimate_concepts, context))))


if __name__ == "__main__":
    {"workers": workers, "500": largest}[sys.argv[1]]()
