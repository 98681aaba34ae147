"""`opgold doctor`: proves a device step by step, and keeps all that was said for a bug report."""
