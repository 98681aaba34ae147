"""Where a package keeps its parts."""

from __future__ import annotations

import json
from pathlib import Path

from opgold.errors import BadInput

MANIFEST = "Manifest.json"


def parts(package: Path) -> list[Path]:
    """The files and folders that its manifest lists, the model's own first."""
    try:
        manifest = json.loads((package / MANIFEST).read_bytes())
        items = {key: package / "Data" / item["path"] for key, item in manifest["itemInfoEntries"].items()}
        return [items.pop(manifest["rootModelIdentifier"]), *items.values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise BadInput(
            f"{package} has no readable {MANIFEST}, so it is no whole package. Export or download the folder again."
        ) from None


def spec_path(package: Path) -> Path:
    return parts(package)[0]
