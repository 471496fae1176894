PYTHON ?= python3
BIN := .venv/bin
# More processes than two cores, as the tests of the service mostly wait for their servers.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal
# Small inputs that reach the mining kernels. One process and no optimizer keep compiling them again short.
BOUNDS_TESTS := $(patsubst %,tests/mining/test_%.py,cases message_order projected_count python_strings \
	random_histories scans sketch text_table zigzag) tests/publishing/test_records.py
LOWEST := .venv/lowest
# Those that lean on the libraries, and enough of the rest to compile and run the kernels and the service.
LOWEST_TESTS := tests/cli/test_mine.py tests/cluster/test_counting.py tests/events tests/files tests/format_1 \
	tests/local/test_commands.py tests/service/test_settings.py tests/service/test_store.py \
	tests/web/test_api.py tests/web/test_server.py

.PHONY: demo test bounds kernels lint kafka java integration lowest bench soak

demo: .venv/.base
	$(BIN)/stream-miner demo

# Each of the first steps keeps one core busy, so two run at a time.
test: .venv/.dev
	$(MAKE) --jobs 2 --output-sync bounds kernels lint java
	$(PYTEST) -m "not slow"

bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest $(BOUNDS_TESTS) -k "not long"

# Compiled once, where each test process would compile them again.
kernels: .venv/.dev
	$(BIN)/python -m stream_miner.service.warm_up

lint: .venv/.dev node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings

# The page's linter and its check of accessibility. package.json pins both.
node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund --silent
	touch $@

# Fetched beforehand, so that a slow download uses up no test's time limit.
kafka: .venv/.dev
	$(BIN)/python -c 'from stream_miner.local.apache_kafka import kafka_jars; kafka_jars()'

java: kafka
	$(BIN)/python -m stream_miner.local.java --quiet -f clients/java/pom.xml verify

integration: kafka lowest node_modules/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/integration
	$(PYTEST) -m slow

lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest --numprocesses auto --dist worksteal -m "not slow" $(LOWEST_TESTS)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.dev
	$(BIN)/python -m tests.soak $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench .venv/.integration: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

# What users install is held at its lower bounds. The test tools have none, and stay at their newest.
$(LOWEST)/.installed: .venv/.integration
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --extra cluster --extra registry \
		pyproject.toml --output-file $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable '.[dev]'
	touch $@
