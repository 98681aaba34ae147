"""Merges results, holds them against a baseline, and writes the report. The only importer of pandas.

`inputs` finds the files, `records` reads them, `runs` tells which runs are incomplete, `table` makes one table of the
records, and `baseline` says which is held against which.
Each section of the report has a file, `contents` gathers them, and `writers` fills the templates.
"""
