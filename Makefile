PYTHON ?= python3
SEEDS ?= 100
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
RUN := $(BIN)/python
# Each core has a worker, so BLAS's threads would only spin. With no cached bytecode, every process
# that a test starts would compile the whole package again.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(RUN) -m pytest -q -n 2 --dist loadgroup

BENCH := benchmarks/work/venv
OLDEST := .venv-oldest
EXTRAS := delta iceberg lightgbm models postgres sqlalchemy storage trino xgboost

.PHONY: demo test test-slow test-all test-oldest coverage lint generate lock bench pockets traps challenges reproduce

demo: .venv/product
	$(BIN)/faircube demo

test: .venv/installed
	$(PYTEST) -m "not slow"

test-slow: .venv/spark
	$(PYTEST) -m slow

test-all: test test-slow

test-oldest: $(OLDEST)/installed
	$(MAKE) test BIN=$(OLDEST)/bin --old-file=.venv/installed

coverage: .venv/spark
	$(BIN)/coverage erase
	$(MAKE) test-all RUN="$(BIN)/coverage run"
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

# After a change to an option, a column or the Python API.
generate: .venv/installed
	$(BIN)/python tools/generate_options.py
	$(BIN)/python tools/generate_options_page.py
	$(BIN)/python tools/generate_columns_page.py
	$(BIN)/python tools/generate_python_page.py

# Keeps the versions that still fit pyproject.toml. UPGRADE=1 takes the newest.
lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file constraints.txt \
		$(if $(UPGRADE),--upgrade)

reproduce: .venv/installed
	$(BIN)/python reproduction/run.py

# The tables of docs/search.md and controls.md. SEEDS=10 is quicker; ONLY picks rows.
pockets traps challenges: .venv/installed
	OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python benchmarks/$@.py $(SEEDS) $(ONLY)

# A plain install, so that both sides run from cached bytecode. ONLY="german adult" picks some.
bench: $(BENCH)/installed $(if $(filter bucket,$(or $(ONLY),bucket)),.venv/servers/minio)
	rm -rf build
	$(BENCH)/bin/pip install --quiet --force-reinstall --no-deps .
	$(BENCH)/bin/python benchmarks/run.py $(ONLY)

$(BENCH)/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet ".[delta,iceberg,models,postgres,spark,storage]" --requirement benchmarks/requirements.txt
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(INSTALL) uv

# Each library at its lower bound, so bounds that clash fail too. The tests' own tools fit round them.
$(OLDEST)/installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip $(OLDEST)
	$(BIN)/uv pip compile --quiet --python $(OLDEST) pyproject.toml $(EXTRAS:%=--extra %) \
		--resolution lowest-direct --no-deps --no-annotate --output-file $(OLDEST)/bounds.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --compile-bytecode \
		--constraint $(OLDEST)/bounds.txt --editable ".[dev]"
	touch $@

# One environment, which grows as a target needs more. Most modules are never imported, so
# compiling them all would only delay the demo.
.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --no-compile --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/product

.venv/spark: .venv/installed
	$(INSTALL) --editable ".[spark]"
	touch $@

.venv/servers/minio: | $(BIN)/pip
	micromamba create -y -q -p $@ -c conda-forge minio-server

# One version, since docs/warehouses.md says which was tested.
.venv/servers/trino: | $(BIN)/pip
	micromamba create -y -q -p $@ -c conda-forge trino-server=434

# fakesnow needs an older sqlglot than ours, so it cannot share our environment.
.venv/servers/stand_ins: tests/stand_ins/requirements.txt | $(BIN)/pip
	rm -rf $@
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --requirement $< || { rm -rf $@; exit 1; }
