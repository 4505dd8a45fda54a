BUILD ?= build
CFLAGS ?= -O2 -g -flto=auto
PYTHON ?= python3

WARNINGS = -Wall -Wextra -Werror -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wno-format-nonliteral -Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_CPPFLAGS = -I. -isystem $(BUILD) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
PROJECT_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
LIBRARIES = -lbpf -ldw -lelf -liberty -lzstd -llzma -lz -lm
LINK = $(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@

PACKAGES = build-essential libzstd-dev zlib1g-dev liblzma-dev libelf-dev libdw-dev libiberty-dev

sources_in = $(sort $(shell find $(1) -name '*.c' ! -name main.c))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
SHARED_OBJECTS := $(call objects_of,$(call sources_in,common format))
REC_OBJECTS := $(call objects_of,$(call sources_in,record))
REP_OBJECTS := $(call objects_of,$(call sources_in,report))

.PHONY: all deps clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/rec $(BUILD)/rep

# In `make -j deps test`, nothing may be compiled before the packages are there.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

# Each file adds its goals, and the packages that they need to PACKAGES.
include $(sort $(wildcard mk/*.mk))



$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/libshared.a: $(SHARED_OBJECTS)
$(BUILD)/librec.a: $(REC_OBJECTS)
$(BUILD)/librep.a: $(REP_OBJECTS)
$(BUILD)/lib%.a:
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/rec: $(BUILD)/obj/record/main.o $(BUILD)/librec.a $(BUILD)/libshared.a
	$(LINK) $^ $(LIBRARIES)

$(BUILD)/rep: $(BUILD)/obj/report/main.o $(BUILD)/librep.a $(BUILD)/libshared.a
	$(LINK) $^ $(LIBRARIES)

deps:
	@tools/install-packages $(sort $(PACKAGES))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
