"""Ways to spend one budget while learning from it, in simulation, in replay and live."""
