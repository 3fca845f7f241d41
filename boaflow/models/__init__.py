"""Models that embed any context. Nothing here imports Ray."""

COUNT_UNIT = 100.0
"""The count head works in hundreds, which puts its error on the scale of the other losses."""
