"""A file for each family. Its `PATTERNS` are written in the language of `terms.py`, and found by the generator."""
