"""A command pays only for the libraries that it uses."""

import subprocess
import sys

import pytest


def loaded_by(code):
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"], capture_output=True, check=True
    )
    return set(done.stdout.decode().split())


def test_listing_the_commands_loads_no_large_library():
    assert not {"duckdb", "polars", "httpx", "jinja2"} & loaded_by("import sweeper.cli; sweeper.cli.make_app()")


@pytest.mark.parametrize("question", ["trace", "show", "timeline", "status", "query"])
def test_a_question_loads_polars_only_once_it_reads_a_source(question):
    assert "polars" not in loaded_by(f"import sweeper.forensics.{question}")
