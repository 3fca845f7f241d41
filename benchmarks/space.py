"""Do attributes find their earlier selves, and does half of a context find the whole?

python benchmarks/space.py CONTEXTS_FOLDER [MODEL]             # what lies outside fcatools/, and scikit-learn's tables
python benchmarks/space.py CONTEXTS_FOLDER [MODEL] --design    # fcatools/ and generated contexts, which the design saw
"""

from measure import pin

pin(1)

import argparse
import io
from contextlib import redirect_stderr
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn import datasets

import boaflow
from boaflow.contexts.sets import classes_of_equal_sets, taken
from boaflow.models.alignment import aligned
from boaflow.models.context_vector import context_vector
from boaflow.models.neighbours import nearest, nearest_by_cosine
from flowcore.errors import UserError

CONTEXTS, MOST_OBJECTS, HALVES = 30, 10_000, 20
NOTES = f"""Each figure is a mean over contexts. A context with more than {MOST_OBJECTS:,} objects is cut to that many.
Attributes whose earlier columns are equal have one vector, so finding any of them is a hit. Those whose columns become
equal only through the change also get one vector, and all but one group of them miss."""


def from_files(files):
    for file in sorted(files):
        if file.is_file() and not file.name.startswith("LICENSE") and file.suffix != ".json":
            try:
                yield file.name, boaflow.read_context(file)
            except UserError:  # a many-valued table, which has no header if it is UCI's
                yield file.name, boaflow.read_context(file, scale="nominal", header=file.suffix != ".data")


def scaled_tables():
    tables = ["iris", "wine", "breast_cancer", "diabetes", "digits", "linnerud"]
    for scale, table in product(["bins/3", "ordinal/5", "interordinal/4"], tables):
        yield f"{table}, {scale}", boaflow.scale(getattr(datasets, f"load_{table}")().data, scale)


def generated(random):
    for number, generator in enumerate(["independent", "dirichlet", "latent", "taxonomy", "scaled"] * 6):
        shape = np.exp(random.uniform(np.log([8, 6]), np.log([2000, 120]))).astype(int)
        yield f"{generator} {number}", boaflow.random_context(*shape, random.uniform(0.1, 0.5), generator, number)


def signature(context):
    """The same for one context in two files, whatever their order and language."""
    return tuple(sorted(context.rows.sizes)), tuple(sorted(context.transpose().rows.sizes))


def with_objects(context, lines):
    """Named by their numbers in `context`, since real names may repeat."""
    return boaflow.Context.from_rows(taken(context.rows, lines), lines.tolist(), list(range(context.shape[1])))


def chosen_contexts(folder, is_design, random):
    design = list(from_files((folder / "fcatools").iterdir()))
    if is_design:
        candidates, seen = [*design, *generated(random)], set()
    else:
        files = (file for file in folder.glob("*/**/*") if "fcatools" not in file.relative_to(folder).parts)
        candidates, seen = [*from_files(files), *scaled_tables()], {signature(context) for _, context in design}
    contexts = {}
    for name, context in candidates:
        if len(contexts) < CONTEXTS and context.crosses and signature(context) not in seen:
            seen.add(signature(context))
            contexts[name] = with_objects(context, random.permutation(context.shape[0])[:MOST_OBJECTS])
    return {name: with_objects(context, np.arange(context.shape[0])) for name, context in contexts.items()}


def flipped(context, random):
    table = context.to_array()
    table.flat[random.choice(table.size, max(round(0.02 * table.size), 1), replace=False)] ^= True
    return boaflow.Context(table)


def halved(context, random):
    return with_objects(context, random.permutation(context.shape[0])[: (context.shape[0] + 1) // 2])


def hits(earlier, later):
    """Each is a pair of embeddings, by the trained and the fresh weights. `later` is not aligned yet."""
    (old, fresh_old), (new, fresh_new) = earlier, later
    before, after = old.context, new.context
    class_of = classes_of_equal_sets(before.transpose().rows, True)[0]
    renamed = boaflow.Context.from_rows(after.rows, after.objects, [f"new {name}" for name in after.attributes])
    turned, by_objects = aligned(new, old), aligned(boaflow.Embedding(*vars(new).values(), renamed, new.space), old)
    columns = after.to_array().T.astype(np.float32), before.to_array()[after.objects].T.astype(np.float32)
    found = {
        "like=, positions by cosine": nearest_by_cosine(turned.positions.attributes, old.positions.attributes, 1),
        "like=, whole vectors, Euclidean": nearest(turned.attributes, old.attributes, 1),
        "fresh weights, whole vectors": nearest(aligned(fresh_new, fresh_old).attributes, fresh_old.attributes, 1),
        "like=, by objects' names alone": nearest_by_cosine(
            by_objects.positions.attributes, old.positions.attributes, 1
        ),
        "no alignment": nearest_by_cosine(new.positions.attributes, old.positions.attributes, 1),
        "roles alone": nearest(new.roles.attributes, old.roles.attributes, 1),
        "no embedding: the columns' cosine": nearest_by_cosine(*columns, 1),
    }
    return {method: np.mean(class_of[one.lines[:, 0]] == class_of) for method, one in found.items()}


def summaries(context):
    height, width = context.shape
    density = context.crosses / height / width
    return {
        "context_vector, the same for any weights": context_vector(context),
        "size and density": [np.log(height), np.log(width), density],
        "attributes and density, without the number of objects": [np.log(width), density],
    }


def mean_roles(embeddings):
    titles = "mean role", "mean role, fresh weights"
    return {title: one.roles.attributes.mean(axis=0) for title, one in zip(titles, embeddings, strict=True)}


def share_found(wholes, halves):
    """`wholes` has each context's vectors by method, and `halves` a list of such for each."""
    shares = {}
    for method in wholes[0]:
        known = [whole[method] for whole in wholes]
        found = [cdist([half[method] for half in some], known).argmin(axis=1) for some in halves]
        shares[method] = np.mean([np.mean(numbers == own) for own, numbers in enumerate(found)])
    return shares


def main(folder, name, is_design):
    model, random = boaflow.load_model(name), np.random.default_rng(2027)
    with redirect_stderr(io.StringIO()):  # scaling reports on every column
        contexts = chosen_contexts(folder, is_design, random)
    models, rows, roles, half_roles = (model, model.untrained), [], [], []
    for title, context in contexts.items():
        earlier, cells = [one.embed(context) for one in models], np.prod(context.shape)
        roles.append(mean_roles(earlier))
        half_roles.append([])
        for change, _ in product([flipped, halved], range(int(np.clip(100_000 // cells, 1, 10)))):
            changed = change(context, random)
            later = [one.embed(changed) for one in models]
            rows.append({"context": f"{title} {context.shape}", "change": change.__name__} | hits(earlier, later))
            half_roles[-1] += [mean_roles(later)] * (change is halved)
    means = pd.DataFrame(rows).groupby(["context", "change"], sort=False).mean()
    halves = [[summaries(halved(context, random)) for _ in range(HALVES)] for context in contexts.values()]
    found = share_found(list(map(summaries, contexts.values())), halves) | share_found(roles, half_roles)
    print(NOTES)
    for title, table in [
        ("Attributes nearest their earlier selves, with like=", means.iloc[:, 0].unstack(sort=False)),
        (f"The same, over all {len(contexts)} contexts", means.groupby("change").mean().T),
        (f"Finding a context among {len(contexts)} by a random half of its objects", pd.Series(found)),
    ]:
        print(f"\n{title}\n{table.to_string(float_format='{:.1%}'.format)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--design", action="store_true")
    main(*vars(parser.parse_args()).values())
