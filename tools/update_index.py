"""Regenerates the package's index of tracked reports from suites/."""

import os
from pathlib import Path

from opgold.files import write_atomically
from opgold.sources.paths import find_tests
from opgold.tracked.index import INDEX, index_text

if __name__ == "__main__":
    os.chdir(Path(__file__).parents[1])
    write_atomically(INDEX, index_text(find_tests(["suites"]).tests))
