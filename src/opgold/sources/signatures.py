"""A file may hold several entry points, as a .tflite's signatures and an .mlpackage's functions. Each is a case."""

from contextlib import suppress
from pathlib import Path

from opgold.errors import BadInput
from opgold.formats import find_format, format_of
from opgold.formats.limits import Limits
from opgold.formats.model_file import open_model, with_signature
from opgold.worker.job import Artifact


def signatures_of(path: Path, limits: Limits) -> list[str]:
    """Empty unless it has several."""
    if (found := format_of(path)) and found.has_signatures:
        with suppress(BadInput, OSError):  # its one result will say so
            return names if len(names := found.signatures(open_model(path, limits))) > 1 else []
    return []


def data_sets_of(signature: str, signatures: list[str], data_sets: list[Path]) -> list[Path]:
    """A folder in a data set, if it has the signature's name. What lies in the data set itself is the first one's."""
    own = [each / signature for each in data_sets if (each / signature).is_dir()]
    if signature != signatures[0]:
        return own
    return own + [each for each in data_sets if each / signature not in own and any(map(Path.is_file, each.iterdir()))]


def foreign_inputs(model: Artifact) -> set[str]:
    """The inputs that only its other signatures take."""
    if "signature" not in model.meta:
        return set()
    found = find_format(model.format)
    names = {
        key: {port.name for port in (found.ports(with_signature(model, key)) or ([], []))[0]}
        for key in found.signatures(model)
    }
    return set().union(*names.values()) - names[model.meta["signature"]]
