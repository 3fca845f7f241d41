"""What both flows need: Ray start-up, the run store, the report page and user errors."""
