"""The enumerator: Close-by-One (Kuznetsov) over a table that shrinks with each step down.

A node is a concept with at least one row. Its columns are *candidates*, which its descendants may add,
and *checks*, which they may not: a set of rows inside a check's column belongs to another subtree.
A node keeps its columns in the form that suits their density and its number of rows:

- `list_nodes`: lists of rows, for tall sparse data, as LCM does (Uno, Kiyomi and Arimura).
- `bitset_nodes`: bitsets over the node's own rows.
- `small_nodes`: with up to `SMALL` rows, the whole subtree is closed at once, without recursion.

`steps` walks the tree, `tallies` records what it meets, `sampling` estimates it, and `walker` drives them.
`covers` reads each concept's lower covers off its node's columns, and `cover_walker` drives that.
"""
