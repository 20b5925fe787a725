import re
from pathlib import Path

import pytest
from msgspec import inspect

from sweeper.config import Config
from sweeper.config.load import parse_config

DOCS = Path(__file__).parents[2] / "docs/reference"
PAGE = (DOCS / "config.md").read_text()


def table_in(shape):
    inner = getattr(shape, "item_type", None) or getattr(shape, "value_type", None) or shape
    return inner if isinstance(inner, inspect.StructType) else None


TOP = inspect.type_info(Config).fields
TABLES = {field.name: table for field in TOP if (table := table_in(field.type))}


def test_every_key_at_the_top_is_there():
    assert not [field.name for field in TOP if not re.search(rf"`\[*{field.name}[`\].]", PAGE)]


@pytest.mark.parametrize("name", TABLES)
def test_every_key_of_a_table_is_in_its_section_or_on_a_page_that_its_row_links_to(name):
    section = re.search(rf"(?ms)^## `\[+{name}\]+`$(.*?)^## ", PAGE)
    rows = "".join(re.findall(rf"(?m)^\| `\[+{name}[\].].*", PAGE))
    text = section[1] if section else "".join((DOCS / page).read_text() for page in re.findall(r"\((\w+\.md)\)", rows))
    assert not [key.name for key in TABLES[name].fields if not re.search(rf"[`.]{key.name}\b|\n{key.name} =", text)]


@pytest.mark.parametrize("page", ["config.md", "hosts.md"])
def test_the_examples_are_valid(page):
    (example,) = re.findall(r"(?s)```toml\n(.*?)```", (DOCS / page).read_text())
    assert parse_config(example, DOCS / "example.toml") != Config()
