"""`opgold.accuracy`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opgold.accuracy.request import Request
from opgold.accuracy.samples import Inputs
from opgold.accuracy.study import measure
from opgold.api import Session, sizes_of
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.errors import BadInput, OpgoldError
from opgold.formats.limits import Limits
from opgold.report.accuracy import Frame, accuracy_frame
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Tolerance
from opgold.suite.known import one_or_many


def accuracy(
    original: str | os.PathLike[str],
    shipped: str | os.PathLike[str],
    *,
    inputs: Inputs = None,
    runtime: str | None = None,
    device: str = "host",
    min_sqnr: float | None = None,
    min_top1: float | None = None,
    layers: bool = True,
    dims: Mapping[str, int] | None = None,
    ignore_outputs: str | Sequence[str] = (),
    match: str | Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Frame:
    """What `opgold accuracy` measures, without the timing, as a DataFrame with a row for each output and each layer.

    `inputs` is a folder, or a list of samples by name. The columns are `kind`, `name`, `operator`, `sqnr_db`,
    `alone_sqnr_db`, `cosine`, `max_error`, `top1`, `top5`, `worst_sample` and `culprit`. The frame's `attrs` are `ok`,
    `outcome`, `message`, `notes`, `placement`, `culprit`, `cause`, `why` and `cure`.

    It raises `OpgoldError` if the shipped model could not be measured at all.
    """
    if not all(isinstance(each, str | os.PathLike) for each in (original, shipped)):
        raise BadInput("accuracy() takes the paths of two model files. Save a model first, as with onnx.save.")
    if not (isinstance(runtime, str | None) and isinstance(device, str)):
        raise BadInput("accuracy() takes one runtime= and one device=, each by its name.")
    given = UserOptions(
        Tolerance(min_sqnr=min_sqnr, min_top1=min_top1),
        sizes=sizes_of(dims or {}, {}),
        ignored=one_or_many(ignore_outputs),
        limits=Limits.configured(),
        runtime_options=options or {},
    )
    paths = Path(original), Path(shipped)
    request = Request.of(*paths, inputs, runtime, device, given, told=one_or_many(match), layers=layers, timed=False)
    with Session(timeout=timeout) as session:
        request.selection.reach(session.engine)
        result = measure(session.engine, request)
    if not result.accuracy:
        raise OpgoldError(f"{result.case} could not be measured on {result.target}: it is {result.seen}")
    if request.samples.generated:
        warnings.warn("The inputs were generated, and say little about a calibrated model. Give inputs=.", stacklevel=2)
    return accuracy_frame(result)
