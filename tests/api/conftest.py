import pytest

from opgold import Session


@pytest.fixture(scope="package")
def session():
    with Session() as session:
        yield session
