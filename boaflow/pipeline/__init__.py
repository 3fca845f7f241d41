"""The commands. This is the only part of boaflow that knows Ray."""
