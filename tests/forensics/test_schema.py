from pathlib import Path

import pytest

from sweeper.cli.screens.schema import as_markdown
from sweeper.forensics.schema import describe_model, meanings

FIX = "edit sweeper/forensics/schema.toml, then run: sweeper schema --markdown > docs/reference/model.md"


@pytest.fixture(scope="module")
def schema():
    return describe_model()


def test_every_table_and_column_is_explained(schema):
    tables = [table.name for table in schema.tables if not table.about]
    columns = [f"{table.name}.{column.name}" for table in schema.tables for column in table.columns if not column.about]
    assert tables + columns == [], FIX


def test_nothing_is_explained_that_the_model_lacks(schema):
    real = {table.name: {column.name for column in table.columns} for table in schema.tables}
    written = [(table, column) for table, columns in meanings()["tables"].items() for column in columns]
    assert [(t, c) for t, c in written if t not in real or not (c.startswith("_") or c in real[t])] == [], FIX


def test_every_table_has_a_host(schema):
    assert all("host" in [column.name for column in table.columns] for table in schema.tables)


def test_the_manual_is_up_to_date(schema):
    page = Path(__file__).parents[2] / "docs/reference/model.md"
    assert page.read_text(encoding="utf-8") == as_markdown(schema), FIX
