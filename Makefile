PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/mindgauge run sample --model local --limit 4 --out runs/demo
	@$(BIN)/mindgauge report runs/demo --html "$(CURDIR)/runs/demo/report.html" 2>&1 >/dev/null

# The tests start many processes, and without cached bytecode each would compile the package again.
test: .venv/.dev
	scripts/ensure-browser
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# pip compiles Inspect as it installs it, but not an editable package.
bench: .venv/.dev benchmarks/.venv-inspect/.ready
	scripts/ensure-browser
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.report
	$(BIN)/python -m benchmarks.grade
	$(BIN)/python -m benchmarks.cost
	$(BIN)/python -m benchmarks.gate
	$(BIN)/python -m benchmarks.dialogues --trials 0
	$(BIN)/python -m benchmarks.correction

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mindgauge needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.base

benchmarks/.venv-inspect/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet inspect_ai openai
	touch $@
