# `make test` runs the unit tests and the end-to-end tests. TESTS='e2e/test_stacks.py -k signal'
# picks some; see tests/run.py.
.PHONY: test test-programs test-sanitized

TESTS ?= unit e2e
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT = $(call objects_of,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
SANITIZE = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

ifneq ($(filter test test-sanitized lint,$(MAKECMDGOALS)),)
PACKAGES += python3 libcmocka-dev libunwind-dev zstd sqlite3 xz-utils util-linux procps \
	linux-perf lld mold golang-go rustc nodejs default-jdk-headless libclang-rt-dev \
	libdebuginfod1
endif

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/librec.a $(BUILD)/librep.a \
		$(BUILD)/libshared.a
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -lunwind-generic -lunwind $(LIBRARIES)

$(call objects_of,$(wildcard tests/unit/*.c)): | $(SKELETONS)

test-programs: all $(UNIT_TESTS)

test: test-programs
	BUILD=$(BUILD) $(PYTHON) tests/run.py $(TESTS)

test-sanitized: | $(AFTER_DEPS)
	SANITIZED=1 $(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'
