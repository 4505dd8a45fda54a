# BENCH='record --repeats 5' picks benchmarks and options; see tests/bench/run.py.
.PHONY: bench

ifneq ($(filter bench,$(MAKECMDGOALS)),)
PACKAGES += python3 linux-perf sqlite3 util-linux xz-utils redis-tools rustc nodejs golang-go \
	default-jdk-headless
endif

bench: all
	BUILD=$(BUILD) $(PYTHON) tests/bench/run.py $(BENCH)
