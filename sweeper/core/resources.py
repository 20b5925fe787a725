"""What was installed: the built-in parsers, rules and report templates, and which version."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent.parent


def builtin_folder(name: Literal["parsers", "reports", "rules"]) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it beside the package."""
    installed = _PACKAGE / "data" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def own_version() -> str:
    from importlib.metadata import version  # slow to import

    return version("fleet-sweeper")
