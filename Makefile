PYTHON ?= python3
BIN := .venv/bin
# Only what is imported gets compiled, once, which is minutes quicker than compiling it all.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs wheel-test

demo: .venv/demo.installed
	mkdir -p out
	MPLBACKEND=Agg $(BIN)/python examples/parts.py out/parts.png

# The pinned JAX compiles small functions a third quicker with its older code generator.
test: export XLA_FLAGS = --xla_cpu_use_fusion_emitters=false
test: .venv/dev.installed
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/dev.installed
	$(BIN)/mkdocs build --strict --quiet

wheel-test: .venv/dev.installed
	bash .ci/wheel-test

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[torch,sklearn,plot]"
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@
