"""The stages of a run. This is the only part of tdaflow that knows Ray."""
