"""A file for each family. Its `PATTERNS` are written in the language of `terms.py`.

`TURNS` says how many models each of them gets in a round: more for a family whose patterns have many choices.
"""
