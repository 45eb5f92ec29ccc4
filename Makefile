PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet
# Each worker keeps whole files, so that it makes a file's tables once.
PYTEST := $(BIN)/pytest --quiet --numprocesses=2 --dist=loadfile
SPARKS := 3.5.10 4.0.5 4.1.4 4.2.1 4.3.0
SCALAFMT := java -cp '.tools/scalafmt/*' org.scalafmt.cli.Cli --config jvm-bridge/.scalafmt.conf
CPP = $(shell git ls-files '*.h' '*.cpp')

.PHONY: demo test test-sql test-doors test-faults test-short-memory bench docs lint format
.PHONY: test-tpch test-simt test-tpcds test-random test-random-joins test-soak test-install
.PHONY: test-sources test-mutations test-versions
.PRECIOUS: .tools/spark-%
.DELETE_ON_ERROR:

demo: $(VENV)/demo
	$(BIN)/spark-gpu demo

test: $(VENV)/test
	$(PYTEST) tests integration --ignore=integration/sql --ignore=integration/doors \
		--ignore=integration/faults --ignore=integration/sources --ignore=integration/test_install.py

test-sql: $(VENV)/test
	$(PYTEST) integration/sql

test-doors: $(VENV)/doors
	$(PYTEST) integration/doors

# One process, since its tests share a JVM that they start themselves.
test-faults: $(VENV)/test
	$(BIN)/pytest --quiet integration/faults --ignore=integration/faults/test_huge.py

# One process, and so one session and one S3 server.
test-sources: $(VENV)/test .tools/connectors .tools/seaweedfs
	SPARK_GPU_TOOLS=$(CURDIR)/.tools $(BIN)/pytest --quiet integration/sources

# The operator tests again, with tiny budgets and allocations that fail.
test-short-memory: $(VENV)/test
	$(BIN)/pytest --quiet --device host --no-vendors --short-memory 1 \
		$(patsubst %,tests/engine/test_%.py,aggregate fold join partition pipeline sort window)

# TPC-H on one release of Spark, as in test-spark-4.3.0.
test-spark-%: $(VENV)/test .tools/spark-%
	PYTHONPATH=$(CURDIR)/.tools/spark-$* SPARK_GPU_TPCH_SCALE=$(or $(SCALE),0.1) \
		$(BIN)/pytest --quiet integration/test_tpch.py integration/test_releases.py

# The long runs.
test-versions: $(SPARKS:%=test-spark-%)

test-tpch: $(VENV)/test
	SPARK_GPU_TPCH_SCALE=1 SPARK_GPU_TPCH_MODES=adaptive,static,shuffled \
		$(BIN)/pytest --quiet integration/test_tpch.py

test-simt: $(VENV)/test
	SPARK_GPU_TEST_DEVICE=simt32 $(BIN)/pytest --quiet integration/test_tpch.py
	SPARK_GPU_TEST_DEVICE=simt64 $(BIN)/pytest --quiet integration/test_tpch.py

test-tpcds: $(VENV)/test
	SPARK_GPU_TPCDS_SCALE=1 SPARK_GPU_TPCDS_QUERIES=all \
		$(BIN)/pytest --quiet integration/sql/test_tpcds.py

test-random: $(VENV)/test
	SPARK_GPU_SEEDS=$(or $(SEEDS),0:10000) $(BIN)/pytest --quiet integration/sql/test_random_queries.py

test-random-joins: $(VENV)/test
	SPARK_GPU_JOIN_SEEDS=$(or $(SEEDS),0:300) $(BIN)/pytest --quiet integration/test_join_filters.py

test-mutations: $(VENV)/test
	SPARK_GPU_MUTATIONS=100000 $(BIN)/pytest --quiet -s tests/parquet/test_mutated_pages.py

test-soak: $(VENV)/test
	SPARK_GPU_SOAK_QUERIES=1000 SPARK_GPU_CLUSTER_QUERIES=all \
		$(BIN)/pytest --quiet -s $(addprefix integration/faults/test_,cluster.py huge.py leaks.py)

test-install: $(VENV)/test
	$(BIN)/pytest --quiet integration/test_install.py
	SPARK_GPU_TPCH_QUERIES=all $(BIN)/pytest --quiet integration/doors/test_qualify.py

bench: $(VENV)/doors
	$(BIN)/spark-gpu bench $(or $(OPTIONS),tpch) --data .data

docs: $(VENV)/demo
	$(BIN)/python docs/support_page.py
	$(BIN)/python docs/configuration_page.py

lint: $(VENV)/test $(VENV)/lint .tools/scalafmt
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/shellcheck .ci/run conf/*.sh integration/*.sh
	$(SCALAFMT) --test jvm-bridge/src
	$(BIN)/spark-gpu jar --strict

format: $(VENV)/lint .tools/scalafmt
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)
	$(SCALAFMT) jvm-bridge/src

$(VENV)/package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	$(PIP) --editable .
	touch $@

$(VENV)/demo $(VENV)/test $(VENV)/doors $(VENV)/lint: $(VENV)/package
	$(PIP) --group $(@F)
	touch $@

.tools/spark-%: | $(VENV)/package
	$(PIP) --target $@ pyspark==$*

.tools/scalafmt:
	mvn --quiet --batch-mode --file .ci/scalafmt.pom.xml dependency:copy-dependencies \
		-DoutputDirectory=$(CURDIR)/$@

.tools/connectors: integration/sources/pom.xml
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$@

.tools/seaweedfs:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge seaweedfs=4.18
