"""The conclusions of the theorems, tested on a user's own settings or agent."""
