"""A suite's case that only names a file is read as `opgold check` reads that file."""

from dataclasses import replace

from opgold.formats.limits import Limits
from opgold.formats.model_file import ModelFile
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions, model_tests


def as_checked(test: Test) -> Test:
    """Each of its signatures and data sets must pass. Any other test is left as it is."""
    case = test.case
    if not isinstance(case.model, ModelFile) or case.inputs or case.expected is not None or test.has_stored_golden:
        return test
    found = model_tests(case.model, None, UserOptions(limits=Limits.configured()))
    first, *further = (
        replace(test, read=each.read, data_set=" ".join(filter(None, [_signature(each), each.data_set])))
        for whole in found
        for each in (whole, *whole.further)
    )
    return replace(first, further=tuple(further))


def _signature(test: Test) -> str | None:
    assert isinstance(test.case.model, ModelFile)
    return test.case.model.signature
