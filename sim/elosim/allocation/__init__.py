"""How many sessions to run, and what each split is worth."""
