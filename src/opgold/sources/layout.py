"""Finds the test data that lies with a model, and the files there that look like data but will not be read."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from opgold.errors import BadInput
from opgold.files import shown
from opgold.formats import format_of, is_package
from opgold.formats.tensor_files import SUFFIXES

_DATA_SET = re.compile(r"test_data_set_.*|(?i:test[-_ ]?data[-_ ]?(set[-_ ]?[0-9]*|[0-9]+))")
_LEVELS_SEARCHED = 2  # for unused data, as in tests/data/; a model may lie at the top of a very large tree
_ANSWER = re.compile(r"(?i)(output|expected|golden).*\.(bin|raw|dat|txt|csv|json|pt|pkl|safetensors)")


@dataclass(frozen=True)
class Layout:
    """What one folder holds."""

    folder: Path
    models: list[Path] = field(default_factory=list)
    data_sets: list[Path] = field(default_factory=list)
    tensors: list[Path] = field(default_factory=list)  # directly beside the models
    folders: list[Path] = field(default_factory=list)  # other than data sets
    others: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Path) -> "Layout":
        layout = cls(folder)
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = folder / entry.name
                if entry.name.startswith(".") or (entry.name.startswith("__") and path.suffix != ".py"):
                    continue
                if _DATA_SET.fullmatch(entry.name):
                    layout.data_sets.append(path)
                elif path.is_dir() if entry.is_symlink() else entry.is_dir():
                    (layout.models if is_package(path) else layout.folders).append(path)
                elif format_of(path):
                    layout.models.append(path)
                elif path.suffix.lower() in SUFFIXES or _ANSWER.fullmatch(entry.name):
                    layout.tensors.append(path)
                else:
                    layout.others.append(path)
        layout.data_sets.sort(key=lambda path: (len(path.name), path.name))
        return layout

    @property
    def owner(self) -> Path | None:
        """The model to which the data here belongs."""
        named = [model for model in self.models if model.stem.lower() == "model"]
        if len(self.models) == 1 or (named and self.data_sets):
            return min(named or self.models, key=lambda model: model.suffix != ".onnx")
        return None

    def case_model(self) -> Path | None:
        """The model, if the folder itself is one case."""
        owner = self.owner
        if not owner and any(path.name.startswith("test_data_set_") for path in self.data_sets):
            raise BadInput(
                f"{shown(self.folder)} has test data but no model.onnx. Put the model there under that name."
            )
        return owner if owner and (self.data_sets or owner.stem == "model") else None

    def data_of(self, model: Path | None) -> tuple[list[Path], list[Path]]:
        """The folders to read as its data sets, and the data that is left over. None reads nothing."""
        if model is None or model != self.owner:
            return [], [*self.data_sets, *self.tensors, *self._further_down()]
        if self.data_sets:
            return self.data_sets, [*self.tensors, *self._further_down()]
        return [self.folder] if self.tensors else [], self._further_down()

    def _further_down(self) -> list[Path]:
        return _data_in(self.folders, _LEVELS_SEARCHED) if self.owner else []


def _data_in(folders: list[Path], levels: int) -> list[Path]:
    found: list[Path] = []
    for folder in folders if levels else ():
        if os.access(folder, os.R_OK | os.X_OK) and not (inner := Layout.of(folder)).models:
            found += [*inner.data_sets, *inner.tensors, *_data_in(inner.folders, levels - 1)]
    return found
