"""The manual as a whole: every command is in it, and every link leads somewhere."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from sweeper.cli import app

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", TOP / "samples/README.md", *sorted(TOP.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def leaves(command, name="sweeper"):
    members = getattr(command, "commands", None)
    if not members:
        return [(name, command)]
    return [leaf for word, member in members.items() for leaf in leaves(member, f"{name} {word}")]


COMMANDS = dict(leaves(get_command(app)))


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
