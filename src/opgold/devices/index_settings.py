"""Where the user's packages come from: the part of uv's and pip's settings that opgold follows.

What opgold installs goes into a cache that all projects share. So whatever chooses among packages (overrides,
constraints, sources, exclude-newer, and all that uv may add) is left out, by listing what is let in.
"""

import configparser
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgold.files import read_toml

_INDEX_KEYS = ("index", "index-url", "extra-index-url", "find-links")
_KEYS = {
    *(*_INDEX_KEYS, "no-index", "index-strategy", "keyring-provider", "allow-insecure-host", "native-tls"),
    *("system-certs", "http-proxy", "https-proxy", "no-proxy", "offline", "cache-dir", "no-cache"),
}
_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_VARIABLES = (  # and all that start so, such as UV_INDEX_NAME_PASSWORD
    *(*_INDEX_VARIABLES, "UV_KEYRING_PROVIDER", "UV_CREDENTIALS_DIR", "UV_INSECURE_HOST", "UV_NATIVE_TLS"),
    *("UV_SYSTEM_CERTS", "UV_HTTP_", "UV_REQUEST_TIMEOUT", "UV_CONCURRENT_", "UV_OFFLINE", "UV_CACHE_DIR"),
    *("UV_NO_CACHE", "UV_PYTHON_INSTALL_DIR"),
)


@dataclass(frozen=True)
class IndexSettings:
    config: dict[str, Any]  # the content of a uv.toml
    variables: dict[str, str]


def index_settings() -> IndexSettings:
    config = _from_uv_files()
    variables = {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}
    if not (_names_an_index(config) or variables.keys() & _INDEX_VARIABLES):
        # uv does not read pip's settings, and most people with a private index have set only those.
        pip = _pip_settings()
        variables |= _as_uv_variables(pip)
        if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            config["no-index"] = True
    return IndexSettings(config, variables)


def _from_uv_files() -> dict[str, Any]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return _followed(Path(chosen).absolute())
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return {}
    here, system = Path.cwd(), os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    project = [folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")]
    machine = [Path(folder, "uv/uv.toml") for folder in (*system.split(":"), "/etc")]
    config: dict[str, Any] = {}
    for files in (project, [_config_home() / "uv/uv.toml"], machine):
        config = _merged(config, next(filter(None, map(_followed, filter(os.path.isfile, files))), {}))
    return config


def _followed(file: Path) -> dict[str, Any]:
    table = read_toml(file)
    for name in ("tool", "uv") if file.name == "pyproject.toml" else ():
        table = table[name] if isinstance(table.get(name), dict) else {}
    return _filtered(table, file.parent)


def _filtered(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    def located(value: Any) -> Any:
        """A local index is relative to the file that names it."""
        if isinstance(value, list):
            return [located(each) for each in value]
        if isinstance(value, dict):
            entry = {key: each for key, each in value.items() if not key.startswith("exclude-")}
            return entry | {"url": located(entry.get("url", ""))}
        return str(folder / value) if isinstance(value, str) and "://" not in value else value

    kept = {key: located(value) if key in _INDEX_KEYS else value for key, value in table.items() if key in _KEYS}
    if isinstance(table.get("pip"), dict) and (pip := _filtered(table["pip"], folder)):
        kept["pip"] = pip
    return kept


def _merged(first: Any, second: Any) -> Any:
    """As uv merges its files: lists are joined, and otherwise the first decides."""
    if isinstance(first, dict) and isinstance(second, dict):
        return second | {key: _merged(value, second.get(key)) for key, value in first.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else first


def _names_an_index(config: dict[str, Any]) -> bool:
    return any(key in table for table in (config, config.get("pip", {})) for key in _INDEX_KEYS)


def _as_uv_variables(pip: dict[str, str]) -> dict[str, str]:
    variables = {
        "UV_DEFAULT_INDEX": pip.get("index-url", ""),
        "UV_INDEX": " ".join(filter(_usable, pip.get("extra-index-url", "").split())),
        "UV_FIND_LINKS": ",".join(filter(_usable, pip.get("find-links", "").split())),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": pip.get("cert", ""),
    }
    if variables["UV_INDEX"]:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip's own rule for extra indexes
    return {name: value for name, value in variables.items() if value and name not in os.environ}


def _usable(location: str) -> bool:
    """pip passes over a local folder that is not there, where uv stops."""
    return re.match(r"https?://", location) is not None or Path(location.removeprefix("file://")).exists()


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings() -> dict[str, str]:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    home = Path.home()
    files = [
        *("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "/Library/Application Support/pip/pip.conf"),
        *(home / ".pip/pip.conf", home / "Library/Application Support/pip/pip.conf", _config_home() / "pip/pip.conf"),
        *(Path(sys.prefix, "pip.conf"), chosen),
    ]
    parser = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeDecodeError):
        parser.read([] if chosen == os.devnull else list(map(str, files)), encoding="utf-8-sig")
    settings = {key: value for name in ("global", "install") if name in parser for key, value in parser[name].items()}
    settings |= {name[4:].lower(): value for name, value in os.environ.items() if name.startswith("PIP_")}
    return {key.replace("_", "-"): value for key, value in settings.items()}
