"""Simulation studies: a small file in, replicates stored, measures with their errors out."""
