"""Training data and the training step. Nothing here imports Ray."""
