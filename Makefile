# The server to build for. The scripts find or install one if this is not given.
PG_CONFIG ?=
DESTDIR ?=
# Extra arguments for the tests, the benchmark or the fault campaign, such as a name to filter by.
ARGS ?=
# The major versions that test-all runs on.
VERSIONS ?= 14 15 16 17 18
# How long the fault campaign lasts, and its seed; how many seeds the simulator runs.
SECONDS ?= 60
SEED ?= 1
SEEDS ?= 1000000
export PG_CONFIG DESTDIR

.PHONY: build install package demo demo-cluster test test-server test-all test-upgrade \
	test-packages simulate torture lint deny bench clean

build:
	@scripts/build

# Builds only what is out of date, so that `make && sudo make install` needs no cargo as root.
install:
	@scripts/install

package:
	@scripts/install-packages package
	@scripts/package

demo demo-cluster:
	@scripts/install-packages
	@scripts/build
	@scripts/with-postgres release scripts/$@

test:
	@scripts/install-packages test
	cargo test --locked --package snowflake-core
	cargo test --locked --package snowflake-simulator
	cargo test --locked --package snowflake-torture
	@$(MAKE) --no-print-directory test-server

test-server:
	@scripts/install-packages test
	@scripts/install-clients
	@scripts/cargo-for-server build --features pg_test
	@scripts/with-postgres debug cargo test --locked --package snowflake-tests -- --test-threads 4 $(ARGS)

test-all:
	@set -e; for major in $(VERSIONS); do \
		pg_config=$$(scripts/find-postgres $$major); \
		$(MAKE) --no-print-directory test PG_CONFIG=$$pg_config; \
	done
	@$(MAKE) --no-print-directory test-upgrade

test-upgrade:
	@scripts/install-packages test
	@scripts/test-upgrade

test-packages:
	@scripts/install-packages package
	@scripts/test-packages $(ARGS)

simulate:
	cargo run --locked --release --package snowflake-simulator -- 0 $(SEEDS)

torture:
	@scripts/install-packages test
	@scripts/build
	@scripts/with-postgres release cargo run --locked --package snowflake-torture -- \
		--seconds $(SECONDS) --seed $(SEED) $(ARGS)

lint:
	@scripts/install-packages lint
	cargo fmt --all --check
	@scripts/cargo-for-server clippy --features pg_test -- --deny warnings
	cargo clippy --locked --workspace --exclude snowflake_id --all-targets -- --deny warnings
	cargo clippy --locked --package snowflake-tests --test upgrade -- --deny warnings
	@set -e; for store in "" etcd postgresql zookeeper; do \
		cargo clippy --locked --package snowflake-stores --no-default-features --features "$$store" -- --deny warnings; \
	done

deny:
	@scripts/deny

bench:
	@scripts/install-packages test
	@scripts/build
	@scripts/with-postgres release cargo run --locked --package snowflake-bench -- $(ARGS)

clean:
	cargo clean
	rm -rf dist
