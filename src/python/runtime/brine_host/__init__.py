"""Runs a tree's Python for Brine. It needs only the standard library of Python 3.6."""
