"""One module for each file format. A reader takes a `Source`; a writer takes a context and returns text."""
