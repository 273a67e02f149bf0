# Each target sets up what it needs in .venv. It takes Python 3.11 or later and a C compiler.
PYTHON ?= python3
DATA ?= examples/messages.csv
BIN = .venv/bin
CORE = setup.py pyproject.toml $(wildcard src/linear_core/*.pyx src/linear_core/*.pxd src/linear_core/*.h)

.PHONY: demo test lint clean

demo: .venv/built
	$(BIN)/python examples/demo.py "$(DATA)"

test: .venv/built .venv/test-extra
	$(BIN)/python -m pytest

lint: .venv/test-extra .venv/lint-extra
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint src/linear_core/*.pyx src/linear_core/*.pxd
	$(BIN)/mypy

clean:
	rm -rf .venv build dist
	find python -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(CORE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Installing `.[extra]` would compile the core again, so only the extra's own requirements are installed.
.venv/%-extra: pyproject.toml tools/requirements.py | $(BIN)/python
	$(BIN)/python tools/requirements.py $* > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@
