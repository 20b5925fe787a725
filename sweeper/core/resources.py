"""Finds what was installed: the built-in parsers, rules, SQL and templates, and which version."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).parent.parent


def builtin_folder(name: Literal["parsers", "reports", "rules"]) -> Path:
    """Finds a built-in data folder.

    A wheel holds the folder inside the package; a checkout holds it beside the package.
    """
    installed = _PACKAGE / "data" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


@cache
def read_sql(path: Path) -> str:
    """Reads a .sql file that comes with sweeper."""
    return path.read_text(encoding="utf-8")


def template_environment(folder: Path, **options: Any) -> "jinja2.Environment":
    """Makes the Jinja environment for a folder of sweeper's own templates. An undefined name is an error."""
    import jinja2  # most sweeps render nothing

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        **options,
    )


def own_version() -> str:
    from importlib.metadata import version  # slow to import

    return version("fleet-sweeper")
