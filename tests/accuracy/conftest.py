import pytest

from opgold import Session


@pytest.fixture(scope="module")
def session():
    with Session() as session:
        yield session
