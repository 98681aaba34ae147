"""The built-in runtimes and converters, one folder each, registered by entry point as anyone's are.

`spec.py` is for the host. `backend.py` and what it imports run in a worker, in the environment of any old release, so
they need only Python 3.9, numpy and their one runtime. They import that inside functions.
"""
