"""Formal contexts: tables of objects and their attributes, in memory and in files."""
