"""ONNX's own node test cases as a suite. It runs only when it is named, as in `opgold check opgold.conformance`.

The answers and tolerances are ONNX's, not the oracle's. The cases are generated on first use and kept in opgold's
cache, until onnx, numpy or ml_dtypes changes. Those that expect one draw of numpy's random numbers are skipped. So, on
onnx.reference of the same release, are those whose generators import its code, once they have run.

expectations.toml gives the cause of each of ONNX Runtime's failures on the CPU.
"""
