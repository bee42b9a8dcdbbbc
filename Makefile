PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal

.PHONY: run quick test thorough lint bench gallery docs frameworks

run: $(VENV)/.export
	$(BIN)/python -m stridelens serve $(ARGS)

quick: $(VENV)/.test
	$(PYTEST) -m "not browser and not framework and not long" $(ARGS)

test: $(VENV)/.test
	$(PYTEST) -m "not framework and not long" $(ARGS)

# Every test that `make test` leaves out.
thorough: $(VENV)/.test $(VENV)/.frameworks
	$(PYTEST) -m "framework or long" $(ARGS)

# mypy and import-linter need the layout that a wheel has, with ops, viz and assets inside the package.
lint: $(VENV)/.export $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -R stridelens app.py build/typed && cp -R ops viz assets build/typed/stridelens
	$(BIN)/mypy --cache-dir .mypy_cache build/typed
	cd build/typed && $(abspath $(BIN))/lint-imports --no-cache --no-logo ../../pyproject.toml

frameworks: $(VENV)/.frameworks

bench: $(VENV)/.bench
	for name in repaint kernels operators solve diff networks export load; do $(BIN)/python -m benchmarks.$$name || exit; done

gallery: $(VENV)/.test
	$(BIN)/python -m stridelens figure --from assets/figures.toml
	$(BIN)/python -m docs.generate --screenshot

docs: $(VENV)/.docs
	$(BIN)/python -m mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/.%: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.PRECIOUS: $(BIN)/python
