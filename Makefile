PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint e2e windows live bench snapshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/base

demo: .venv/base
	@home=$$(mktemp -d) && env -i HOME=$$home PATH="$$PATH" $(BIN)/satchel brief examples/session.jsonl; \
	code=$$?; rm -rf $$home; exit $$code

test: .venv/dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

e2e: .venv/dev
	$(BIN)/pytest -q -o addopts=--import-mode=importlib --durations=10 --reruns 1 -rR -n 2 --dist loadfile tests/e2e

# Left out: what needs an extra, and what talks to a web server, which is slow under Wine. TESTS may name any tests.
TESTS ?= $(addprefix tests/,activity base brief code gauge harnesses history log mcp memory recall window \
	product/test_command_line.py product/test_output_files.py product/test_settings.py)
windows: .venv/dev
	.ci/windows/run $(TESTS)

live: .venv/dev
	@test -n "$(REPO)" || { echo "Name a scratch repository on GitHub: make live REPO=owner/name"; exit 2; }
	SATCHEL_TEST_LIVE_REPO=$(REPO) $(BIN)/pytest -q -o addopts=--import-mode=importlib tests/e2e/test_live.py

bench: .venv/dev
	@code=0; for script in benchmarks/bench_*.py; do \
		echo "== $$script"; $(BIN)/python $$script $(if $(DATA),--data $(DATA)) || code=1; \
	done; exit $$code

snapshots: .venv/dev
	SATCHEL_TEST_UPDATE=1 $(BIN)/pytest -q tests/product -k "reference or offered"
