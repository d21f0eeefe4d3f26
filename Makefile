# `make test` and `make bench` each set up .venv first. PYTHON chooses the interpreter, and ARGS is passed on.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test lint

bench: .venv/installed
	$(BIN)/fastreg bench $(ARGS)

test: .venv/installed
	$(BIN)/pytest -m "not slow" $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev,dask,peers]"
	touch $@
