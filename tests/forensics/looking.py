"""Ways to open a model and to read what a command would print."""

import hashlib
import io
from datetime import UTC

from rich.console import Console

from sweeper.cli.screens.heading import Setting
from sweeper.config import Config, SourceConfig
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.forensics.trace import Search, trace

HOSTILE = "Ship it \x1b[2J\x1b]0;owned\x07 [bold red]now[/] \u202eplease\nLOST forged line"
SECRET = "ghp_" + "a1B2" * 9


def config_of(*paths, **keys):
    return Config(source=tuple(SourceConfig(path=str(path)) for path in paths), **keys)


def copy_of(*paths, now):
    return open_model(Scope((config_of(*paths),), direct=True, as_of=now))


def story_of(model, text, **options):
    (story,) = trace(model, Search(text, **options)).stories
    return story


def steps_of(story):
    return [step.step for step in story.steps]


def fate_of(story):
    return f"{story.verdict.outcome} {story.verdict.state}"


def printed(printer, answer, model, zone=UTC, **options):
    console = Console(file=io.StringIO(), width=80)
    printer(answer, Setting(model, zone), console, **options)
    return console.file.getvalue()


def prose(text):
    return " ".join(text.split())


def fingerprint(folder):
    """SQLite's own side files come and go with any reader."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-wal", "-shm")))
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
