import pytest

from opgold import Session
from support.faults import shadow_runtime
from support.runs import ROOT


@pytest.fixture(scope="module")
def session():
    with Session() as session:
        yield session


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """Gives every worker that starts from now on one of the faults of forgetful_ort.py."""

    source = (ROOT / "tests/standins/forgetful_ort.py").read_text()
    monkeypatch.setenv("PYTHONPATH", shadow_runtime(tmp_path, source)["PYTHONPATH"])
    return lambda name: monkeypatch.setenv("LATER", name)
