import pytest

from opgold import Session
from support.lite_runs import open_workers
from support.wheels import need_wheel


@pytest.fixture(scope="package")
def workers():
    with open_workers() as opened:
        yield opened


@pytest.fixture(scope="package")
def on_litert():
    """The result of an ONNX model on a variant of LiteRT."""
    need_wheel("ai-edge-litert")
    with Session() as session:
        yield lambda runtime, model, inputs: session.check(model, runtime=runtime, inputs=inputs)[0]
