"""The operations of a context, against their definitions."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from boaflow import Context
from flowcore.errors import UserError

POND = Context([[1, 0], [1, 1], [0, 0]], ["duck", "swan", "frog"], ["flies", "white"])
TABLES = arrays(bool, st.tuples(st.integers(0, 7), st.integers(0, 7)), fill=st.nothing())


def some_of(data, count):
    return data.draw(st.lists(st.integers(0, count - 1), max_size=4)) if count else []


def shared(table, rows):
    return tuple(column for column in range(table.shape[1]) if all(table[row, column] for row in rows))


def first_of_equals(table):
    return [k for k, row in enumerate(table) if not (table[:k] == row).all(1).any()]


def irreducible(table):
    def is_intersection(row):
        larger = (table >= row).all(1) & (table != row).any(1)
        return (table[larger].all(0) == row).all()

    return [k for k in first_of_equals(table) if not is_intersection(table[k])]


def part(table, rows, columns):
    return Context(table[rows][:, columns], rows, columns)


@given(TABLES, st.data())
def test_derivations_and_closures(table, data):
    context, objects, attributes = Context(table), some_of(data, table.shape[0]), some_of(data, table.shape[1])
    assert context.intent(objects) == shared(table, objects)
    assert context.extent(attributes) == shared(table.T, attributes)
    assert context.closure(attributes) == shared(table, shared(table.T, attributes))
    assert context.object_closure(objects) == shared(table.T, shared(table, objects))


@given(TABLES, st.data())
def test_transpose_and_subcontexts(table, data):
    context, objects, attributes = Context(table), some_of(data, table.shape[0]), some_of(data, table.shape[1])
    assert context.transpose() == Context(table.T)
    assert context.subcontext(objects, attributes) == part(table, sorted({*objects}), sorted({*attributes}))
    assert context.subcontext(attributes=attributes) == part(table, context.objects, sorted({*attributes}))
    assert context.subcontext() == context == Context(context.to_frame())


@given(table=TABLES)
def test_clarified_and_reduced_forms_keep_the_lattice(definition, table):
    clarified, reduced = Context(table).clarified(), Context(table).reduced()
    assert clarified == part(table, first_of_equals(table), first_of_equals(table.T))
    assert reduced == part(table, irreducible(table), irreducible(table.T)) == reduced.reduced()
    assert len({len(definition(one).concepts) for one in (table, clarified.to_array(), reduced.to_array())}) == 1


@pytest.mark.parametrize("density", [0.03, 0.5, 0.95])
def test_reduction_of_sets_that_are_wider_than_their_signatures(lopsided, density):
    table = lopsided(90, 150, density, 0)
    table = np.vstack([table, table[:30] & table[30:60], table[:20] & table[40:60] & table[70:]])
    assert Context(table).reduced() == part(table, irreducible(table), irreducible(table.T))


def test_a_context_too_large_for_a_dense_table_has_every_operation():
    context = Context(sparse.eye(100_000))
    assert context.closure(7) == context.object_closure(7) == (7,)
    assert context.transpose() == context.reduced() == context
    with pytest.raises(UserError, match="over the limit"):
        context.to_frame()


def test_names():
    assert POND.extent("flies") == POND.extent(iter(["flies"])) == ("duck", "swan")
    assert POND.object_positions({"frog", "duck"}).tolist() == [0, 2]
    assert Context(np.eye(3)).attribute_positions(["2", 0]).tolist() == [0, 2]
    with pytest.raises(UserError, match="no attribute 'fleis'; did you mean 'flies'"):
        POND.closure(["white", "fleis"])
    with pytest.raises(UserError, match="no object 'flies'; choose from 'duck'"):
        POND.subcontext("flies")
    with pytest.raises(UserError, match="flat list"):
        POND.intent([["duck"]])


def test_a_repeated_name_stands_for_all_that_bear_it():
    context = Context([[1, 1, 0], [1, 0, 1], [0, 1, 0]], "ppq", "abc")
    assert context.intent("p") == ("a",)
    assert context.closure("c") == ("a", "c")
    assert context.subcontext("p").objects == ["p", "p"]


def test_a_result_shares_no_list_with_its_source():
    context = pickle.loads(pickle.dumps(POND))
    for result in (context.transpose(), context.subcontext(), context.clarified()):
        result.objects.clear()
        result.attributes.clear()
    assert context == POND
