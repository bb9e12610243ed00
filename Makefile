PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint reference test-services bench constraints

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/tenure demo

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites docs/reference/ from the code.
reference: $(READY)
	$(BIN)/python -m tools.reference

test-services: $(READY)
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m services

bench: $(READY)
	$(BIN)/python -m benchmarks.leases
	$(BIN)/python -m benchmarks.commands

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
