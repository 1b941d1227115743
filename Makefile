# Needs only Python 3.11 or newer. Everything else goes into .venv.
PYTHON ?= python3
BIN := .venv/bin
UV := .bootstrap/bin/uv

# Container images often set this, and each process that a test starts would then compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint install

demo: install
	$(BIN)/slowwave demo

test: .venv/.dev
	$(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -q -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

$(UV):
	$(PYTHON) -m venv .bootstrap
	.bootstrap/bin/pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python .bootstrap/bin/python .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(UV) pip install --quiet --python .venv --editable . --all-extras --requirements pyproject.toml --group dev
	touch $@
