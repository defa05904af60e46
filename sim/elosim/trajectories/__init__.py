"""The one table (system, task, session, budget, score), its grids and best-so-far arrays."""
