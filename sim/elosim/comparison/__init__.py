"""Two systems at equal budgets: the gap between them, where it closes, and what it is worth."""
