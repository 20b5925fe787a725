"""The manual as a whole: every command is in it, its examples are valid, and every link leads somewhere."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from sweeper.config.load import parse_config
from sweeper.core.incidents import Evidence, Incident, Item, Remedy
from sweeper.core.result import SweepResult
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings
from tests.docs.references import COMMANDS

TOP = Path(__file__).parents[2]
README = TOP / "README.md"
GUIDES = sorted(TOP.glob("docs/*.md"))
REFERENCE = sorted(TOP.glob("docs/reference/*.md"))
PAGES = [README, TOP / "CHANGELOG.md", TOP / "samples/README.md", TOP / "benchmarks/README.md", *GUIDES, *REFERENCE]
SOURCE_SUFFIXES = (".py", ".sql", ".toml", ".j2")
MANUAL = "\n".join(page.read_text() for page in (README, *GUIDES))


def path_of(page):
    return str(page.relative_to(TOP))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_in_the_manual(name):
    assert name in MANUAL


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_each_link_leads_to_a_page_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(t.name, a) for t, a in targets if not t.exists() or (a and a not in anchors(t))] == []


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_each_flag_in_an_example_exists(page):
    unknown = []
    for line in re.findall(r"(?m)(?:^|`)(sweeper [^`\n#|]*)", page.read_text()):
        name = max((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), key=len, default=None)
        if name:
            known = {flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)}
            unknown += [(name, flag) for flag in re.findall(r" (--[a-z-]+)", line) if flag not in {*known, "--help"}]
    assert unknown == []


def test_the_readme_lists_every_page():
    assert [page.name for page in GUIDES if f"docs/{page.name}" not in README.read_text()] == []


def test_the_references_index_lists_every_page():
    index = (TOP / "docs/reference/README.md").read_text()
    assert [page.name for page in REFERENCE if f"({page.name})" not in index] == ["README.md"]


def test_the_manual_has_at_most_15000_words():
    """As `cat README.md docs/*.md | wc -w` counts them. Look-up material belongs in docs/reference/."""
    assert len(MANUAL.split()) <= 15_000


def test_each_page_that_the_code_names_exists():
    folders = ("sweeper", "parsers", "rules", "reports", "benchmarks")
    files = [path for name in folders for path in (TOP / name).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    named = {page for path in (TOP / "Makefile", *files) for page in re.findall(r"docs/[\w/]+\.md", path.read_text())}
    assert "docs/reference/config.md" in named
    assert [page for page in named if not (TOP / page).exists()] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in ("rules", "extending", "parsers")], ids=path_of
)
def test_each_example_of_a_config_is_valid(page, tmp_path):
    """The pages that are left out show other TOML too, and have tests of their own."""
    for text in re.findall(r"(?ms)^```toml\n(.*?)^```", page.read_text()):
        check_settings(parse_config(text, tmp_path / "config.toml"), load_rules())


@pytest.mark.parametrize("shape", [SweepResult, Incident, Item, Evidence, Remedy], ids=lambda shape: shape.__name__)
def test_each_field_of_a_sweeps_json_is_explained(shape):
    section = re.search(r"(?ms)^## A sweep.*?^#", (TOP / "docs/reference/json.md").read_text())[0]
    assert [field.name for field in fields(shape) if f"`{field.name}`" not in section] == []
