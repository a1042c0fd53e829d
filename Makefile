PYTHON ?= python3
BIN := .venv/bin
# Daemons and commands start several times slower when they must compile every import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-external test-all lint protos bench chaos clean

demo: .venv/.runtime
	$(BIN)/minihadoop demo

test: .venv/.test
	$(BIN)/pytest -n 3 --dist loadfile -m "not external"

test-external: .venv/.dev
	$(BIN)/pytest -m external

test-all: test test-external

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

protos: .venv/.test
	$(BIN)/python protos/generate.py

bench: .venv/.dev
	$(BIN)/python -m tests.bench $(ROWS)

chaos: .venv/.dev
	SIMULATION_SEEDS=100 $(BIN)/pytest -n 2 tests/chaos -m "not external"
	$(BIN)/python -m tests.chaos $(CHAOS)

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# One stamp for each extra of pyproject.toml.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
