"""Results as figures, pages and terminal text. Nothing here computes a statistic."""
