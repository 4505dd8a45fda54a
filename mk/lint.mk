# `make lint` checks all code, tests too; `make format` rewrites it.
.PHONY: lint lint-format lint-c lint-scripts format

ifneq ($(filter lint format,$(MAKECMDGOALS)),)
PACKAGES += git clang-format clang-tidy shellcheck black flake8 mypy
endif

tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1) 2>/dev/null))
C_FILES = $(call tracked,'*.c' '*.h' '*.cpp')
PYTHON_FILES = $(call tracked,'*.py')
SHELL_FILES = $(shell grep -lE '^\#!.*\b(ba)?sh$$' $(call tracked,.ci tools tests packaging) /dev/null)

# Kernel modules are checked where their headers are; see mk/guest.mk.
TIDIED = $(filter-out tests/guest/modules/%,$(filter %.c %.cpp,$(C_FILES)))
TIDY_FLAGS = $(PROJECT_CPPFLAGS) -std=gnu11
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_CFLAGS)
$(BUILD)/tidy/%.cpp.ok: TIDY_FLAGS = -std=gnu++17 -DKINDS=1

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(SKELETONS) $(AFTER_DEPS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-c: $(TIDIED:%=$(BUILD)/tidy/%.ok)

lint-format: | $(AFTER_DEPS)
	clang-format --dry-run --Werror $(C_FILES)
	black --quiet --check --diff --line-length 100 $(PYTHON_FILES)

lint-scripts: | $(AFTER_DEPS)
	shellcheck $(SHELL_FILES) packaging/completion.bash
	flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES)
	mypy --strict --cache-dir $(BUILD)/mypy $(filter-out tests/%,$(PYTHON_FILES))

lint: lint-format lint-c lint-scripts

format: | $(AFTER_DEPS)
	clang-format -i $(C_FILES)
	black --quiet --line-length 100 $(PYTHON_FILES)
