import pytest

from opgold import Session
from support.mac import Mac, xcframeworks


@pytest.fixture(scope="session")
def apple_cache(tmp_path_factory):
    """Shared, so that each app is built once."""
    return tmp_path_factory.mktemp("apple") / "the cache"


@pytest.fixture(scope="session")
def ios_runtime():
    return xcframeworks()


@pytest.fixture
def mac(tmp_path, apple_cache, monkeypatch):
    monkeypatch.delenv("OPGOLD_APPLE_XCFRAMEWORK", raising=False)
    mac = Mac(tmp_path, apple_cache, monkeypatch)
    yield mac
    mac.close()


@pytest.fixture
def with_onnxruntime(ios_runtime, mac, monkeypatch):
    monkeypatch.setenv("OPGOLD_APPLE_XCFRAMEWORK", str(ios_runtime))


@pytest.fixture
def session(mac):
    with Session() as session:
        yield session
