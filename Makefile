PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: setup lint test test-slow test-versions demo bench-setup

setup: .venv/installed .venv/seaweedfs

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) --editable '.[dev]'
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

test: lint
	$(BIN)/pytest

test-slow: setup
	$(BIN)/pytest -m slow

test-versions: setup
	PATH="$(CURDIR)/.venv/seaweedfs/bin:$$PATH" $(PYTHON) tests/with_versions.py $(VERSIONS)

demo: setup
	$(BIN)/tdaflow demo
	$(BIN)/boaflow demo

bench-setup: setup
	$(INSTALL) --editable '.[dev,bench]'
