"""Concepts against the fastest of pyfim's algorithms, and the canonical basis against odis, on one core.

    python benchmarks/lattice.py CONTEXTS_FOLDER

Each side starts from its own form of the table, in memory. pyfim counts without listing (`report="#"`).
"""

from measure import pin, report, timed

pin(1)

import itertools
import multiprocessing
import sys
import tempfile
from functools import partial
from pathlib import Path

import fim
import numpy as np
import odis

import boaflow
from boaflow.lattice.labels import label

MINERS = {
    f"{miner.__name__} {algo}".strip(): partial(miner, target="c", supp=-1, zmin=0, **({"algo": algo} if algo else {}))
    for miner, algos in [
        (fim.eclat, "oaeibtr"),
        (fim.fpgrowth, "cs"),
        (fim.ista, "xp"),
        (fim.carpenter, "tl"),
        (fim.sam, [""]),
    ]
    for algo in algos
}


def close_miners(job, miners):
    """The miners within a quarter of the fastest, fastest first. One that cannot be is stopped early."""
    times = {}
    for name in miners:
        process = multiprocessing.get_context("fork").Process(target=job, args=(MINERS[name],))
        seconds, _ = timed(lambda: (process.start(), process.join(1.25 * min(times.values(), default=60))))  # noqa: B023
        if process.exitcode == 0:
            times[name] = seconds
        process.kill()
    return [name for name in sorted(times, key=times.get) if times[name] <= 1.25 * min(times.values())]


def compare(work, ours, theirs, check, miners=MINERS, repeats=3):
    close = close_miners(theirs, miners) or close_miners(theirs, MINERS)
    ours()
    our_time, found = timed(ours, 5)
    their_time, expected = timed(partial(theirs, MINERS[close[0]]), repeats)
    report(work, our_time, f"pyfim {close[0]}", their_time, check(found, expected))
    return close


def transactions(context):
    return list(context.rows.named(range(context.shape[1])))


def has_empty_bottom(context):
    return int(context.rows.sizes.max() < context.shape[1])


def counting(name, context, **options):
    rows = transactions(context)

    def check(found, spectrum):
        # pyfim leaves out the concept without objects, and the one with all objects.
        expected = sum(count for (_, support), count in spectrum.items() if support < len(rows))
        assert found == expected + 1 + has_empty_bottom(context), (found, expected)
        return f"{found:,} concepts"

    return compare(
        f"Count, {name}",
        partial(boaflow.count_concepts, context),
        lambda mine: mine(rows, report="#"),
        check,
        **options,
    )


def intents_of(mine, rows):
    """Every intent whose extent is not empty."""
    found = [intent for intent, support in mine(rows, report="a") if support < len(rows)]
    return [*found, tuple(set(rows[0]).intersection(*rows))]


def co_intent_of(intents, width):
    holds = np.zeros((len(intents), width), np.float32)
    owners = np.repeat(np.arange(len(intents)), np.fromiter(map(len, intents), int, len(intents)))
    holds[owners, np.fromiter(itertools.chain.from_iterable(intents), int, len(owners))] = 1
    both = holds.T @ holds
    either = both.diagonal() + both.diagonal()[:, None]
    return np.divide(2 * both, either, out=np.ones_like(both), where=either > 0)


def listing(name, context, **options):
    rows, width = transactions(context), context.shape[1]

    def same_intents(batches, mined):
        ours = {intent for batch in batches for intent in batch.intents.named(range(width))}
        top = tuple(sorted(set(rows[0]).intersection(*rows)))
        assert ours == {tuple(sorted(intent)) for intent, _ in mined} | {top, tuple(range(width))}
        return "same intents"

    def same_matrix(ours, theirs):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
        return "same matrix"

    for what, extents in (("intents", False), ("intents and extents (pyfim: intents)", True)):
        arrays = partial(lambda extents: list(boaflow.concept_batches(context, extents=extents)), extents)
        compare(f"List {what}, {name}", arrays, lambda mine: mine(rows, report="a"), same_intents, **options)
    pairs = partial(boaflow.co_intent, context)
    compare(
        f"Co-intent, {name}", pairs, lambda mine: co_intent_of(intents_of(mine, rows), width), same_matrix, **options
    )


def labelling():
    contexts = [boaflow.random_context(20, 20, seed=seed) for seed in range(10_000)]
    tables = list(map(transactions, contexts))

    def theirs(mine):
        return [(intents := intents_of(mine, rows), co_intent_of(intents, 20)) for rows in tables]

    def check(ours, expected):
        for context, found, (intents, matrix) in zip(contexts, ours, expected, strict=True):
            assert found.concepts.value == len(intents) + has_empty_bottom(context)
            assert np.abs(found.co_intent - matrix).max() < 1e-6
        return "same counts and matrices"

    compare(
        "Label 10,000 of 20x20", lambda: [label(one, 100_000, 1e8, 0) for one in contexts], theirs, check, repeats=2
    )


def basis(name, context):
    with tempfile.TemporaryDirectory() as folder:
        boaflow.write_context(context, file := f"{folder}/context.cxt")
        context, peer = boaflow.read_context(file), odis.FormalContext.from_file(file)
    boaflow.canonical_basis(context)
    ours, found = timed(partial(boaflow.canonical_basis, context), 5)
    theirs, expected = min(
        (timed(way) for way in (peer.canonical_basis, peer.canonical_basis_optimised)), key=lambda run: run[0]
    )
    closed = {frozenset(rule.premise): {*rule.premise, *rule.conclusion} for rule in expected}
    assert closed == {frozenset(premise): {*premise, *conclusion} for premise, conclusion in found}
    report(f"Basis, {name}", ours, "odis", theirs, f"{len(found):,} implications")


def main(folder):
    mushroom = boaflow.read_context(Path(folder, "fimi/mushroom.dat"))
    # The slowest inputs try only the miners that did best on a smaller input of their kind.
    close = counting("random 150x150", boaflow.random_context(150, 150, seed=7))
    counting("random 200x200", boaflow.random_context(200, 200, seed=7), miners=close, repeats=1)
    counting("mushroom", mushroom)
    counting("T10I4D100K", boaflow.read_context(Path(folder, "fimi/T10I4D100K.dat.gz")), repeats=1)
    listing("random 150x150", boaflow.random_context(150, 150, seed=7), miners=close)
    listing("mushroom", mushroom)
    labelling()
    spect = boaflow.read_context(Path(folder, "spect/SPECT.train")).to_array()
    basis("SPECT", boaflow.Context(spect[spect.any(axis=1)]))
    basis("random 50x50", boaflow.random_context(50, 50, seed=7))


if __name__ == "__main__":
    main(*sys.argv[1:])
