"""Finished work, kept as Parquet rows that are keyed by their input's content."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.digests import digest
from flowcore.location import Location
from flowcore.parquet import read_parquet, write_parquet


@dataclass(frozen=True)
class Shards:
    """One stage's results under one choice of settings. Every row has a `key`.

    Work is looked up by key and not by shard, so how it was batched never matters.
    """

    folder: Location

    def write(self, table: pa.Table) -> str:
        name = digest(table["key"].to_pylist()) + ".parquet"
        write_parquet(self.folder / name, table.schema, [table])
        return name

    def read(self, name: str, keys: Collection[str]) -> pa.Table:
        table = read_parquet(self.folder / name)
        is_wanted = pc.is_in(table["key"], pa.array(list(keys), pa.string()))
        return table if pc.all(is_wanted).as_py() else table.filter(is_wanted)

    def locate(self, keys: Collection[str]) -> dict[str, list[str]]:
        """For each shard that has some of `keys`, those keys; a key is listed once. Broken shards are removed."""
        wanted = set(keys)
        found = {}
        for name in self.folder.files():
            if not name.endswith(".parquet"):
                continue
            try:
                stored = read_parquet(self.folder / name, ["key"])["key"].to_pylist()
            except pa.ArrowInvalid:
                (self.folder / name).delete()
                continue
            if held := [key for key in dict.fromkeys(stored) if key in wanted]:
                found[name] = held
                wanted.difference_update(held)
        return found

    def in_order(self, keys: Sequence[str]) -> pa.Table:
        """The one row of each key."""
        table = pa.concat_tables(self.tables(keys))
        places = pc.index_in(pa.array(keys), table["key"].combine_chunks())
        # Taking rows needs three times their memory, and they are usually in order already.
        return table if np.array_equal(places, np.arange(len(table))) else table.take(places)

    def missing(self, keys: Collection[str]) -> list[str]:
        done = {key for held in self.locate(keys).values() for key in held}
        return [key for key in dict.fromkeys(keys) if key not in done]

    def tables(self, keys: Collection[str]) -> Iterator[pa.Table]:
        """The rows of `keys`, a shard at a time; shards come in the order in which `keys` reaches them."""
        rank = {key: position for position, key in enumerate(keys)}
        for name, held in sorted(self.locate(keys).items(), key=lambda shard: rank[shard[1][0]]):
            yield self.read(name, held)
