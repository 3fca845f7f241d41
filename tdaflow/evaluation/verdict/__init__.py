"""Whether topology adds to the words and the controls: one fixed model, its gain, and the answer."""
