CORES ?= all
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet
PYTHON ?= $(shell cat .python-version)
VENV := .venv/python-$(shell cat .python-version)
UV := $(shell command -v uv || echo build/uv/bin/uv)
INSTALLED := .venv/installed

.PHONY: figures install install-dev test lint benchmark pins docs

figures: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES) figures

install: $(INSTALLED)

install-dev: $(INSTALLED)-dev

test: $(INSTALLED)-dev
	$(BIN)/python -m pytest

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

benchmark: $(INSTALLED)-benchmark
	$(BIN)/python -m benchmarks

pins: $(VENV)
	$(BIN)/python envs/pin.py

docs: $(INSTALLED)
	$(BIN)/python docs/make_reference.py

# Outside this directory, where pyenv would take .python-version and fail if it lacks that version.
build/uv/bin/uv:
	root="$$PWD" && cd / && python3 -m venv "$$root/build/uv"
	build/uv/bin/python -m pip install --quiet uv

# uv finds the required Python on this machine, or downloads it.
$(VENV): | $(filter build/%,$(UV))
	"$(UV)" venv --quiet --clear --seed --python "$(PYTHON)" .venv
	touch $@

$(INSTALLED): requirements.txt pyproject.toml $(VENV)
	$(PIP_INSTALL) --requirement requirements.txt
	$(PIP_INSTALL) --no-deps --editable .
	touch $@

$(INSTALLED)-%: requirements-%.txt $(INSTALLED)
	$(PIP_INSTALL) --requirement $< --constraint requirements.txt
	touch $@
