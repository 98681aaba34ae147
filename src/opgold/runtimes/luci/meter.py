"""Runs a command, and writes its status, seconds and peak memory in MB to a file. Arguments: that file, the command.

Linux starts a child's peak at its parent's, so the parent is this bare Python of a few MB, and not the worker.
"""

import os
import sys
import time

if __name__ == "__main__":
    readings, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds, peak_mb = time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(readings, "w") as file:
        print(os.waitstatus_to_exitcode(status), seconds, peak_mb, file=file)
