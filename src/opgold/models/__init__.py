"""Only names that suites written for 0.1.0 import."""
