"""From a panel to a posterior under the population. Nothing else in the package infers."""
