PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
BENCHMARKS ?= regret stepping policies leaping scale classification clustering holdout
READY = $(VENV)/.installed

.PHONY: demo test notebooks lint benchmark

demo: $(READY)
	$(BIN)/jaxbandit demo --out demo

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

notebooks: $(READY)
	$(BIN)/python notebooks/run.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	set -e; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
