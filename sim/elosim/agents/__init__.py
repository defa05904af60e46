"""Simulated agents, the faults that can be laid over them, and their truth."""
