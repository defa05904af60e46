"""A whole analysis of a panel: curves, inflection points, advice and warnings."""
