""".mlpackage folders, as the host opens them. Their golden is stored, or is the original's."""

import io
import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path

from opgold.errors import BadInput
from opgold.files import explained
from opgold.formats import Format, Layers
from opgold.formats.fingerprint import digest
from opgold.formats.impostors import BAD_DOWNLOADS, refuse_impostor, refuse_missing
from opgold.formats.limits import Limits
from opgold.formats.mlpackage.description import Function, chosen_function, count_products, read_functions
from opgold.formats.mlpackage.manifest import parts
from opgold.formats.ports import Port, Roles
from opgold.worker.job import Artifact


class MlPackageFormat(Format):
    name = "mlpackage"
    suffixes = (".mlpackage",)
    usual_runtime = "coreml"
    evaluator = "coreml:emulated"
    is_folder = True
    has_signatures = True
    # No vocabulary: the reports in MIL are of the passes of coremltools, which a package has behind it.

    def open(self, path: Path, limits: Limits) -> Artifact:
        if not path.is_dir():
            refuse_missing(path)
            refuse_impostor(path, (*BAD_DOWNLOADS, (rb"PK\x03\x04", "is a ZIP archive. Unpack it first.")))
            raise BadInput(f"{path} is a file, and a package is a folder. Download or copy the whole folder.")
        for file in _files(path):
            refuse_missing(file)
            refuse_impostor(file)
        read_functions(path)
        return Artifact(self.name, path=str(path.absolute()))

    def unpacked(self, model: Artifact) -> Artifact:
        """From a ZIP archive, into a folder that lasts as long as the artifact."""
        scratch = tempfile.mkdtemp(prefix="opgold-")
        package = Artifact(self.name, path=str(Path(scratch, str(self.file_name()))), meta=model.meta)
        weakref.finalize(package, shutil.rmtree, scratch, ignore_errors=True)
        with explained("write", Path(scratch)), zipfile.ZipFile(io.BytesIO(model.data)) as archive:
            archive.extractall(package.path)
        return package

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        function = chosen_function(model)
        return function.inputs, function.outputs

    def signatures(self, model: Artifact) -> list[str]:
        return list(read_functions(_folder(model)))

    def layers(self, model: Artifact) -> Layers:
        return Layers(count_products(model))

    def roles(self, model: Artifact) -> Roles:
        return _UsualShapes(chosen_function(model))

    def fingerprint(self, model: Artifact) -> str:
        return digest(file.read_bytes() for file in _files(_folder(model)))

    def save(self, model: Artifact, folder: Path) -> None:
        with explained("write", copy := folder / str(self.file_name())):
            shutil.copytree(_folder(model), copy, dirs_exist_ok=True)


class _UsualShapes(Roles):
    def __init__(self, function: Function) -> None:
        self._shapes = function.usual_shapes

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        return next(iter(self._shapes[name][axis:]), None)


def _folder(model: Artifact) -> Path:
    assert model.path
    return Path(model.path)


def _files(package: Path) -> list[Path]:
    """Those of its model and weights."""
    listed = (sorted(part.glob("[!.]*")) if part.is_dir() else [part] for part in parts(package))
    return [file for files in listed for file in files if not file.is_dir()]


MLPACKAGE = MlPackageFormat()
