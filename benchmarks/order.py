"""The order, Δ and rules against caspailleur, xflr6/concepts and pyfim, on one core.

    python benchmarks/order.py CONTEXTS_FOLDER

Our times include finding the concepts. caspailleur is given them, except where it searches for the most stable.
"""

from measure import pin, report, timed

pin(1)

import multiprocessing
import resource
import sys
from collections import defaultdict
from functools import cache, partial
from math import isclose
from pathlib import Path

import concepts
import fim
import numpy as np
from bitarray import frozenbitarray
from caspailleur import indices, mine_equivalence_classes, order

import boaflow

RULE_BOUNDS = {
    "mushroom.dat": [(1625, 0.8), (812, 0.9)],
    "T10I4D100K.dat.gz": [(100, 0.5), (20, 0.5), (10, 0.8), (5, 0.8)],
}


def ours(work):
    work()
    return timed(work, 5)


def intents_of(lattice):
    return list(map(frozenset, lattice.intents.named(range(lattice.context.shape[1]))))


def edges_of(lattice):
    intents = intents_of(lattice)
    return {(intents[lower], intents[upper]) for lower, upper in lattice.edges.tolist()}


def bits(members, width):
    return frozenbitarray([member in members for member in range(width)])


def ordering(name, context):
    seconds, lattice = ours(partial(boaflow.concept_lattice, context))
    edges, (height, width) = edges_of(lattice), context.shape
    given, _ = order.topological_sorting([bits(intent, width) for intent in intents_of(lattice)])
    theirs, covers = timed(partial(order.sort_intents_inclusion, given), 3 if len(given) < 50_000 else 1)
    sets = [frozenset(intent.search(True)) for intent in given]
    assert edges == {
        (sets[lower], upper) for upper, row in zip(sets, covers, strict=True) for lower in row.search(True)
    }
    report(f"Order, {name}", seconds, "caspailleur", theirs, f"{len(lattice):,} concepts, {len(edges):,} edges")

    names = [f"object {row}" for row in range(height)], list(map(str, range(width)))
    theirs, peer = timed(lambda: concepts.Context(*names, context.to_array().tolist()).lattice)
    intent = cache(lambda concept: frozenset(map(int, concept.intent)))
    assert edges == {(intent(lower), intent(upper)) for lower in peer for upper in lower.upper_neighbors}
    report(f"Order, {name}", seconds, "concepts", theirs, "same edges")


def deltas(name, context):
    lattice, columns = boaflow.concept_lattice(context), [frozenbitarray(one) for one in context.to_array().T.tolist()]
    seconds, found = ours(lambda: boaflow.concept_lattice(context).delta)
    given = intents_of(lattice)
    theirs, expected = timed(lambda: [indices.delta_stability_by_description(one, columns) for one in given])
    assert found.tolist() == expected
    report(f"Δ of all, {name}", seconds, "caspailleur", theirs, "equal")

    seconds, top = ours(partial(boaflow.concept_lattice, context, top=100, by="delta"))
    highest = sorted(expected)[-100:]
    assert sorted(top.delta) == highest
    ours_extents = {bits(set(extent), context.shape[0]) for extent, _ in top.concepts}
    search = partial(mine_equivalence_classes.list_stable_extents_via_gsofia, columns)
    searching, _ = timed(partial(search, n_stable_extents=100), 3)  # which is not exact
    report(f"Top 100 by Δ, {name}", seconds, "caspailleur", min(searching, theirs), "same Δ")
    told, extents = timed(partial(search, min_delta_stability=highest[0]), 3)
    assert ours_extents <= set(extents)
    report(f"Top 100 by Δ, {name}", seconds, "caspailleur, told the 100th Δ", told, "same extents")


def _time_per_edge(make_context):
    context = make_context()
    boaflow.concept_lattice(np.eye(3))
    seconds, (count, edges) = timed(lambda: (len(one := boaflow.concept_lattice(context)), len(one.edges)), 5)
    return count, edges, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def scaling(makers):
    """Each in a new process, for its own peak of memory."""
    first = None
    for name, make_context in makers.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            count, edges, seconds, gibibytes = pool.apply(_time_per_edge, [make_context])
        first = first or seconds / edges
        per_edge = f"{1e9 * seconds / edges:.0f} ns an edge, {seconds / edges / first:.2f}x"
        print(f"| {name} | {count:,} | {edges:,} | {seconds:.3g} s | {per_edge} | {gibibytes:.2f} GiB |", flush=True)


def check_rules(context, basis, mined, min_support):
    """Each of a sample of the peer's rules is an implication, or has the confidence of a chain of our rules."""
    steps = defaultdict(list)
    for rule in basis.itertuples():
        steps[frozenset(rule.premise)].append(rule)
    for number in np.random.default_rng(0).permutation(len(mined))[:300]:
        head, body, support, confidence, _ = mined[number]
        reached, goal, product = frozenset(context.closure(body)), frozenset(context.closure((head, *body))), 1
        while reached != goal:
            step = next(rule for rule in steps[reached] if goal.issuperset(rule.conclusion))
            reached, product = reached.union(step.conclusion), product * step.confidence
            assert reached != goal or step.support == support >= min_support
        assert isclose(product, confidence)


def rules(name, context, min_support, min_confidence):
    rows = list(context.rows.named(context.attributes))
    seconds, basis = ours(partial(boaflow.association_rules, context, min_support, min_confidence))
    # Mode "o" counts a rule's support over both of its sides, as we do.
    mine = partial(fim.arules, rows, supp=-min_support, conf=100 * min_confidence, report="acl", mode="o")
    theirs, mined = timed(mine, 3)
    check_rules(context, basis, mined, min_support)
    agreement = f"{len(basis):,} rules imply its {len(mined):,}"
    report(f"Rules, {name}, {min_support}, {min_confidence}", seconds, "pyfim", theirs, agreement)


def main(folder):
    def read(name):
        context = boaflow.read_context(Path(folder, name))
        return boaflow.Context.from_rows(context.rows, *(list(range(size)) for size in context.shape))

    random = partial(boaflow.random_context, seed=7)
    scaling(
        {
            "random 70x70": partial(random, 70, 70),
            "mushroom": partial(boaflow.read_context, Path(folder, "fimi/mushroom.dat")),
            "random 204x204": partial(random, 204, 204),
        }
    )
    for file, bounds in RULE_BOUNDS.items():
        for min_support, min_confidence in bounds:
            rules(file.partition(".")[0], read(f"fimi/{file}"), min_support, min_confidence)
    spect = read("spect/SPECT.train").to_array()
    contexts = {"SPECT": boaflow.Context(spect[spect.any(axis=1)]), "random 70x70": random(70, 70)}
    for name, context in (contexts | {"mushroom": read("fimi/mushroom.dat")}).items():
        deltas(name, context)
    for name, context in (contexts | {"random 100x100": random(100, 100)}).items():
        ordering(name, context)


if __name__ == "__main__":
    main(*sys.argv[1:])
