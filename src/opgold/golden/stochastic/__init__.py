"""Stochastic arithmetic: the oracle, run again with noise the size of each rounding, to see what rounding can do."""
