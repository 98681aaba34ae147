import pytest

from opgold import Session
from support.coreml_runs import CoreMl


@pytest.fixture(scope="session")
def emulated():
    """One worker for all tests, since coremltools takes seconds to import."""
    with Session() as session:
        yield CoreMl(session, "coreml:emulated")
