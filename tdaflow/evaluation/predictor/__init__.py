"""The predictor: kernel ridge regression on every block of features, with calibrated probabilities."""
