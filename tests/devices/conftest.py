import pytest

from support.android_bench import Bench


@pytest.fixture(scope="session")
def shared_bench(tmp_path_factory):
    """Shared, so that the runner is built once."""
    bench = Bench(tmp_path_factory.mktemp("android"))
    yield bench
    bench.close()


@pytest.fixture
def bench(shared_bench):
    yield shared_bench
    shared_bench.clear()
