"""The public functions, one per command, and the results that they return."""
