PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint requirements.lock

.PHONY: bench test test-slow test-worker lint check baseline history example compare setup dev lock

bench: setup
	$(BIN)/clfbench run quick

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'not slow and not network'

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'slow or network'

# The worker's own tests, where a side may run it: on the oldest Python, with an old scikit-learn and no clfbench.
test-worker: setup
	$(BIN)/uv venv --quiet --clear --no-project --python 3.11 .venv/worker
	$(BIN)/uv pip install --quiet --no-config --python .venv/worker --only-binary :all: \
		scikit-learn==1.5.2 hypothesis pandas pytest pytest-xdist
	.venv/worker/bin/pytest -n 2 --confcutdir tests/worker -o addopts=--import-mode=importlib tests/worker

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: setup
	$(BIN)/clfbench check regression --base reports/baseline.json --scores-only

baseline: setup
	$(BIN)/clfbench run regression --no-report --save-baseline reports/baseline.json

history: setup
	$(BIN)/asv machine --yes
	$(BIN)/asv run
	$(BIN)/asv publish
	$(BIN)/clfbench report .asv/results --out reports/history

example: bench
	rm -rf reports/example
	mkdir -p reports/example/figures reports/example/tables
	cp reports/run-quick/report.md reports/example
	cp reports/run-quick/figures/*.svg reports/example/figures
	cp reports/run-quick/tables/*.md reports/example/tables

compare: .venv/.dev
	$(BIN)/python -m benchmarks.compare.speed $(if $(TELCO),--telco '$(TELCO)')

setup: .venv/.runtime

dev: .venv/.dev

lock: setup
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.15 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

.venv/.runtime: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(INSTALL) --editable '.[dev,dask,parquet]'
	touch $@
