import random

import pytest

from opgold.engine import timing


@pytest.fixture
def own_lock_and_shuffles(tmp_path, monkeypatch):
    monkeypatch.setenv("OPGOLD_CACHE", str(tmp_path))
    monkeypatch.setattr(timing, "_SHUFFLER", random.Random(0))
