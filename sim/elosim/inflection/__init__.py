"""Estimators of the budget past which an agent gains less than independent sampling."""
