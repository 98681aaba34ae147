"""The protocol between the host and the process in which a runtime lives.

This package also runs in the environment of any old release, where opgold is not installed. So it needs only
Python 3.9 and numpy, and imports nothing else of opgold's.
"""
