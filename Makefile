PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CLAUDE_CODE := 2.1.358
CODEX := 0.177.3
CLIS := .real-clis/.ready-$(CLAUDE_CODE)-$(CODEX)
PYSPARK := 4.3.0
SPARK := .venv-spark/.ready-$(PYSPARK)

.PHONY: help setup demo test test-long test-real test-spark lint docs bench bench-watch faults campaign fuzz pin clean

help:  ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

setup: $(READY)  ## Install sweeper and its pinned dependencies into .venv

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "sweeper needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -m compileall -q sweeper
	@touch $@

demo: $(READY)  ## Break a simulated fleet and recover its work
	@$(BIN)/sweeper demo

test: $(READY)  ## Run the tests
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile -m 'not long'

test-long: $(READY)  ## Run the stories of many sweeps, such as days of every fleet
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile -m long

# The stories mostly wait, so they all run at once.
test-real: $(READY) $(CLIS)  ## Recover work on the real Claude Code and Codex, against a scripted model (needs npm and tmux)
	$(BIN)/python -m pytest -q -ra -n 8 --dist worksteal tests/real

$(CLIS):
	rm -rf .real-clis
	npm install --prefix .real-clis --no-save --no-package-lock --no-audit --no-fund --loglevel error \
		@anthropic-ai/claude-code@$(CLAUDE_CODE) @openai/codex@$(CODEX)
	@touch $@

test-spark: $(READY) $(SPARK)  ## Load two hosts' exports into Spark, and compare its counts with sweeper's (needs Java 17)
	$(BIN)/python -m pytest -q tests/spark

$(SPARK):
	$(PYTHON) -m venv .venv-spark
	.venv-spark/bin/python -m pip install --quiet --disable-pip-version-check pyspark==$(PYSPARK)
	@touch $@

lint: $(READY)  ## Run ruff on all code, and strict mypy and the check of layers on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(READY)  ## Write the generated parts of docs/ afresh
	$(BIN)/python -m tests.docs.references
	$(BIN)/sweeper schema --markdown > docs/reference/model.md

bench: $(READY)  ## Time sweeps of a production-size fleet beside lnav, ripgrep and jq
	$(BIN)/python -m benchmarks

bench-watch: $(READY)  ## Measure the delay, idle CPU and memory of sweeper watch
	$(BIN)/python -m benchmarks.watch
	$(BIN)/python -m benchmarks.watch --full --incidents 10 --gap 20 --idle 0 --soak 0

faults: $(READY)  ## Run the seeded fault tests at length, and every variant of the slow stories
	SWEEPER_FAULT_EFFORT=20 $(BIN)/python -m pytest -q -n auto tests/sources/readers tests/model/test_window.py tests/fleets \
		tests/store/test_sharing.py tests/recovery/test_wrong_clock.py tests/demo/simulation/pinkybot/test_healthy_week.py

campaign: $(READY)  ## Kill sweeps at every step of 200 recoveries
	$(BIN)/python -m tests.recovery.campaign --runs 200 --whole

fuzz: $(READY)  ## Fuzz the readers for two minutes (Linux)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris==3.0.0
	$(BIN)/python -m tests.sources.readers.fuzzing -max_total_time=120

pin:  ## Write constraints.txt afresh from the newest releases
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

clean:  ## Remove .venv, the real CLIs, Spark and the tools' caches
	rm -rf .venv .venv-spark .real-clis .hypothesis .mypy_cache .pytest_cache .ruff_cache
