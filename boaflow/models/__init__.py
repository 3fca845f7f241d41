"""Models that embed any context. Nothing here imports Ray."""
