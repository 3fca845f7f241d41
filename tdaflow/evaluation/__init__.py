"""Cross-validated classifiers, with and without topology."""
