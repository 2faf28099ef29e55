PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
BENCHMARKS ?= regret stepping policies own_policies leaping changing contextual games scale identification experiments classification clustering holdout commands start
INSTALL ?= $(BIN)/python -m pip install
READY = $(VENV)/.installed

.PHONY: demo test test-all notebooks docs lint benchmark gpu-check gpu

demo: $(READY)
	rm -f demo/demo.png demo/demo.nc
	$(BIN)/jaxbandit demo --out demo

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal --quick-compiler

test-all: $(READY) notebooks
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal --thorough

notebooks: $(READY)
	$(BIN)/python notebooks/run.py $(NOTEBOOKS)

docs: $(READY)-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	set -e; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

# The plugin must have exactly jaxlib's version. It is kept apart, or JAX would look for a GPU.
gpu-check: $(READY)
	$(INSTALL) --quiet --upgrade --target $(VENV)/nvidia nvidia-cuda-nvcc nvidia-cuda-nvdisasm \
		"jax-cuda13-plugin==$$($(BIN)/python -c 'import jaxlib; print(jaxlib.__version__)')"
	PYTHONPATH=$(VENV)/nvidia $(BIN)/python benchmarks/gpu_check.py $(GPU_CHECK)

gpu: $(READY)
	$(INSTALL) --quiet --editable ".[cuda]"
	$(BIN)/python -c "import jax; print(jax.devices('gpu'))"
	XLA_PYTHON_CLIENT_PREALLOCATE=false $(BIN)/pytest tests/step/test_on_a_gpu.py
	$(BIN)/python benchmarks/accelerator.py

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --quiet --editable ".[test,lint]"
	touch $@

$(READY)-docs: $(READY)
	$(INSTALL) --quiet --editable ".[docs]"
	touch $@
