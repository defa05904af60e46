"""Inflection points and splits: ours, and the paper's rules beside them."""
