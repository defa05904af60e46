"""Argument parsing. Modules here import the heavy libraries only once a command runs."""
