"""Exact and estimated facts about a context's concept lattice. Nothing here imports Ray."""
