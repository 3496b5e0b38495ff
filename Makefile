PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint wheel lock

install: .venv/installed

# torch goes first and alone, so that nothing else gets to choose its build.
.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock torch
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/dialoguebert demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the wheel from the sdist, and runs the demo from it, outside the checkout.
wheel: install
	sh scripts/check_wheel.sh

# Pins the newest versions that pyproject.toml allows, apart from torch, whose pin is raised by hand.
lock:
	sh scripts/lock.sh
