PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Tests start many interpreters, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: setup lint test test-boaflow test-others test-slow test-versions demo bench-setup

setup: .venv/installed .venv/seaweedfs

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) --compile-bytecode --editable '.[dev]'
	$(INSTALL) --no-deps --python-version 3.13 onnxruntime-extensions
	touch $@

# The object store's tests are skipped without it.
.venv/seaweedfs: | .venv/installed
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge seaweedfs || rm -rf $@; \
	fi

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests without Ray use one core, so two halves run side by side. Ray's workers would starve beside them.
test: setup
	$(MAKE) --jobs 2 --output-sync=target test-boaflow test-others
	$(BIN)/pytest -m 'ray and not slow'

test-boaflow: setup
	$(BIN)/pytest -m 'not ray and not slow' tests/boaflow boaflow/contexts boaflow/lattice docs

test-others: lint
	$(BIN)/pytest -m 'not ray and not slow' tests tdaflow/corpus tdaflow/topology --ignore tests/boaflow

test-slow: setup
	$(BIN)/pytest -m slow

test-versions: setup
	PATH="$(CURDIR)/.venv/seaweedfs/bin:$$PATH" $(PYTHON) tests/with_versions.py $(VERSIONS)

demo: setup
	$(BIN)/tdaflow demo
	$(BIN)/boaflow demo

bench-setup: setup
	$(INSTALL) --editable '.[dev,bench]'
