# Each target sets up what it needs, given Python 3.14 and Rust. CONTRIBUTING.md lists them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)
UV := $(BIN)/uv --quiet
INSTALL := $(UV) pip install --python $(BIN)/python --constraints constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile
GROUPS := build test loaders peers readers bench lint docs release

export UV_HTTP_TIMEOUT ?= 180
export PYO3_PYTHON := $(BIN)/python
# uv leaves packages uncompiled: without a cache, each process that a test starts compiles PyTorch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test loaders test-loaders test-programs lint docs wheel check-wheel pins clean
.PHONY: bench bench-targets bench-wide

demo: $(VENV)/built
	$(BIN)/stainrs demo --out demo

test: $(VENV)/built $(VENV)/test-group
	cargo test --locked --package stainrs-core
	$(PYTEST) $(ARGS)

# PyTorch takes several GB, and one peer needs a C++ compiler. Tests skip what is not installed.
loaders: $(VENV)/loaders-group $(VENV)/peers-group
test-loaders: loaders test

test-programs: $(VENV)/built $(VENV)/test-group $(VENV)/readers-group
	$(PYTEST) -m programs $(ARGS)

lint: $(VENV)/test-group $(VENV)/lint-group
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/ruff check --preview --select import-private-name python
	PYTHONPATH=python $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench bench-targets bench-wide: $(VENV)/built $(VENV)/test-group $(VENV)/bench-group loaders
bench:
	$(BIN)/python benches/speed.py $(ARGS)

bench-targets: $(VENV)-albumentationsx/created
	$(BIN)/python benches/targets.py --albumentationsx $(VENV)-albumentationsx/bin/python $(ARGS)

bench-wide:
	$(BIN)/python benches/wide.py $(ARGS)

docs: $(VENV)/built $(VENV)/docs-group
	$(BIN)/mkdocs build --strict

# Zig links against an old glibc, so that the wheel runs on any current Linux.
wheel: $(VENV)/release-group
	rm -rf dist
	PATH="$(BIN):$$PATH" maturin build --release --locked --out dist \
		$(if $(filter Linux,$(shell uname)),--zig --compatibility manylinux2014)
	$(BIN)/maturin sdist --out dist

check-wheel: wheel
	PYTHON=$(PYTHON) .ci/check-install dist/*.whl

# UPGRADE= keeps the versions that are there, and only follows pyproject.toml.
UPGRADE ?= --upgrade
pins: | $(VENV)/created
	$(UV) pip compile pyproject.toml --all-extras $(GROUPS:%=--group %) $(UPGRADE) --universal \
		--python $(BIN)/python --no-annotate --custom-compile-command 'make pins' \
		--output-file constraints.txt

clean:
	rm -rf $(VENV) $(VENV)-* target dist site demo python/stainrs/*.so

$(VENV)/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Needs Python 3.14: set PYTHON")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	touch $@

$(VENV)/%-group: $(VENV)/created pyproject.toml constraints.txt
	$(INSTALL) --requirements pyproject.toml --group $*
	touch $@

# It has the import name of albumentations, and other versions of what that needs.
$(VENV)-albumentationsx/created: $(VENV)/created pyproject.toml
	$(UV) venv --allow-existing --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --requirements pyproject.toml --group albumentationsx
	touch $@

$(VENV)/built: $(VENV)/build-group $(RUST)
	VIRTUAL_ENV=$(abspath $(VENV)) PATH="$(BIN):$$PATH" maturin develop --release --locked --uv
	touch $@
