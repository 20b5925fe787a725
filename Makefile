PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: help setup demo test lint bench pin clean

help:  ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile

setup: $(READY)  ## Install sweeper and its pinned dependencies into .venv

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "sweeper needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: $(READY)  ## Break a simulated fleet and recover its work
	@$(BIN)/sweeper demo

test: $(READY)  ## Run the tests
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

lint: $(READY)  ## Run ruff on all code, and strict mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)  ## Time a first sweep of a 500 MB log beside lnav and ripgrep
	$(BIN)/python -m benchmarks.first_sweep

pin:  ## Write constraints.txt afresh from the newest releases
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

clean:  ## Remove .venv and the tools' caches
	rm -rf .venv .hypothesis .mypy_cache .pytest_cache .ruff_cache
