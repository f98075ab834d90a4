# The server to build for. The scripts find or install one if this is not given.
PG_CONFIG ?=
DESTDIR ?=
# Extra arguments for the tests or the benchmark, such as a name to filter by.
ARGS ?=
export PG_CONFIG DESTDIR

.PHONY: build install demo test lint bench clean

build:
	@scripts/build

# Builds only what is out of date, so that `make && sudo make install` needs no cargo as root.
install:
	@scripts/install

demo:
	@scripts/install-packages
	@scripts/build
	@scripts/with-postgres release scripts/demo

test:
	@scripts/install-packages test
	cargo test --locked --package snowflake-core
	@scripts/cargo-for-server build --features pg_test
	@scripts/with-postgres debug cargo test --locked --package snowflake-tests -- --test-threads 4 $(ARGS)

lint:
	@scripts/install-packages lint
	cargo fmt --all --check
	@scripts/cargo-for-server clippy --features pg_test -- --deny warnings
	cargo clippy --locked --workspace --exclude snowflake_id --all-targets -- --deny warnings

bench:
	@scripts/install-packages
	@scripts/build
	@scripts/with-postgres release cargo run --locked --package snowflake-bench -- $(ARGS)

clean:
	cargo clean
