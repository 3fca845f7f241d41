"""What a run found, as a summary and as a page."""
