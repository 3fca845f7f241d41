"""Conceptual scaling: from columns of numbers and categories to attributes that an object has or lacks."""
