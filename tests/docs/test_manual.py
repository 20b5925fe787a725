"""The manual as a whole: every command is in it, its examples are valid, and every link leads somewhere."""

import re
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

from sweeper.cli import make_app
from sweeper.config.load import parse_config
from sweeper.core.incidents import Evidence, Incident, Item, Remedy
from sweeper.core.result import SweepResult
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", TOP / "samples/README.md", *sorted(TOP.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def leaves(command, name="sweeper"):
    members = getattr(command, "commands", None)
    if not members:
        return [(name, command)]
    return [leaf for word, member in members.items() for leaf in leaves(member, f"{name} {word}")]


COMMANDS = dict(leaves(get_command(make_app())))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_in_the_manual(name):
    assert name in MANUAL


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(t.name, a) for t, a in targets if not t.exists() or (a and a not in anchors(t))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_flag_in_an_example_exists(page):
    unknown = []
    for line in re.findall(r"(?m)(?:^|`)(sweeper [^`\n#|]*)", page.read_text()):
        name = max((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), key=len, default=None)
        if name:
            known = {flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)}
            unknown += [(name, flag) for flag in re.findall(r" (--[a-z-]+)", line) if flag not in {*known, "--help"}]
    assert unknown == []


def test_the_readme_lists_every_page():
    assert [page.name for page in TOP.glob("docs/*.md") if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in ("rules", "extending", "parsers")], ids=lambda p: p.name
)
def test_each_example_of_a_config_is_valid(page, tmp_path):
    """The pages that are left out show other TOML too, and have tests of their own."""
    for text in re.findall(r"(?ms)^```toml\n(.*?)^```", page.read_text()):
        check_settings(parse_config(text, tmp_path / "config.toml"), load_rules())


@pytest.mark.parametrize("shape", [SweepResult, Incident, Item, Evidence, Remedy], ids=lambda shape: shape.__name__)
def test_each_field_of_a_sweeps_json_is_explained(shape):
    section = re.search(r"(?ms)^### The JSON form.*?^#", (TOP / "docs/setup.md").read_text())[0]
    assert [field.name for field in fields(shape) if f"`{field.name}`" not in section] == []
