"""What the suites know of upstream bugs, as an index in the package, and the hints that it gives on users' models."""
