# `make test` and `make bench` each set up .venv first. PYTHON chooses the interpreter, and ARGS is passed on.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test lint

bench: .venv/installed-for-bench
	$(BIN)/fastreg bench $(ARGS)

test: .venv/installed
	$(BIN)/pytest -m "not slow" $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

INSTALL := $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --editable

.venv/installed-for-bench: pyproject.toml
	$(INSTALL) ".[dask,peers]"
	touch $@

.venv/installed: pyproject.toml
	$(INSTALL) ".[dev,dask,peers]"
	touch $@ .venv/installed-for-bench
