"""Measurements of a model, beside its baselines and controls. Nothing here imports Ray."""
