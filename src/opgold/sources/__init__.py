"""Where tests come from: paths, suite files and users' own models."""
