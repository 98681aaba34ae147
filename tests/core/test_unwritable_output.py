import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(("redirect", "status"), [(">/dev/full", 2), ("1</dev/null", 2), (">&-", 0)])
def test_output_that_cannot_be_written_gives_no_traceback(redirect, status):
    if "full" in redirect and not os.path.exists("/dev/full"):
        pytest.skip("This system has no /dev/full.")
    command = ["sh", "-c", f'"$0" -m opgold check --help {redirect}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Cannot write the output" in done.stderr) == (status, bool(status))
    assert "Error" not in done.stderr
