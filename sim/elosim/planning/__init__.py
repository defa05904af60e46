"""What a study will tell you, before you pay for it."""
