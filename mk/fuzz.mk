# libFuzzer targets, one for each tests/fuzz/fuzz_NAME.c. `make fuzz-check` is a short seeded run of
# all; `make fuzz FUZZ='trace --seconds 60'` searches. See tests/fuzz/run.py.
.PHONY: fuzz fuzz-check fuzzers fuzz-programs

FUZZ_SOURCES = $(wildcard tests/fuzz/fuzz_*.c)
FUZZ_CFLAGS = $(SANITIZE) -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

ifneq ($(filter fuzz fuzz-check,$(MAKECMDGOALS)),)
PACKAGES += python3 clang libclang-rt-dev linux-perf
endif

# Both tools have an output_init, and what needs rec's is in librec.a itself; so that comes second.
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/harness.o \
		$(BUILD)/librep.a $(BUILD)/librec.a $(BUILD)/libshared.a
	$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES)

# The trace goes through all of rep.
$(BUILD)/fuzz_trace: $(BUILD)/obj/tests/fuzz/rep_main.o
$(BUILD)/obj/tests/fuzz/rep_main.o: $(BUILD)/obj/report/main.o
	@mkdir -p $(@D)
	objcopy --redefine-sym main=rep_main $< $@

fuzz-programs: $(FUZZ_SOURCES:tests/fuzz/%.c=$(BUILD)/%)

fuzzers: | $(AFTER_DEPS)
	$(MAKE) fuzz-programs BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)'

fuzz: all fuzzers
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/fuzz/run.py $(FUZZ)

fuzz-check: all fuzzers
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/fuzz/run.py --check $(FUZZ)
