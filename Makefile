PYTHON ?= python3
BIN := .venv/bin
TESTS ?= -m "not slow"

.PHONY: run test lint requirements

run: .venv/.run
	$(BIN)/tokcore serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Pins requirements.txt from pyproject.toml, for every platform and Python 3.11 or later.
requirements: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --extra llama --extra images --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --quiet -o requirements.txt

.venv/.run: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit("tokcore needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet -r requirements.txt -e ".[dev]"
	@touch $@
