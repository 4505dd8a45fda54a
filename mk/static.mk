# `make static [ARCH=arm64|arm]` builds a recorder that is one file and needs no library:
# build/static/rec for this machine, build/arm64/rec or build/arm/rec. See docs/devices.md.
.PHONY: static FORCE

STATIC_CFLAGS ?= -O2
STATIC_RECORDERS := $(foreach kind,static $(CROSS_ARCHES),$(BUILD)/$(kind)/rec)

SYSROOT_LDFLAGS_static := -static
SYSROOT_LDLIBS_static = $(LIBRARIES) -lbz2

ifneq ($(filter static test-guest,$(MAKECMDGOALS)),)
PACKAGES += libbz2-dev
endif
ifneq ($(filter static,$(MAKECMDGOALS)),)
ifneq ($(filter-out $(CROSS_ARCHES),$(ARCH)),)
$(error ARCH=$(ARCH) is unknown: choose one of $(CROSS_ARCHES), or leave it out for this machine)
endif
PACKAGES += $(CROSS_PACKAGES_$(ARCH))
endif
ifneq ($(filter test-guest,$(MAKECMDGOALS)),)
PACKAGES += $(foreach arch,$(CROSS_ARCHES),$(CROSS_PACKAGES_$(arch)))
endif

static: $(BUILD)/$(or $(ARCH),static)/rec

test-guest: $(STATIC_RECORDERS)

$(CROSS_ARCHES:%=$(BUILD)/%/rec): $(BUILD)/%/rec: $(BUILD)/sysroot/%/.done

# Each is the ordinary build in a folder of its own.
$(STATIC_RECORDERS): $(BUILD)/%/rec: FORCE | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory $@ BUILD=$(@D) \
		$(if $(CROSS_PREFIX_$*),CC=$(CROSS_PREFIX_$*)gcc AR=$(CROSS_PREFIX_$*)ar) \
		CFLAGS='$(STATIC_CFLAGS) -ffunction-sections -fdata-sections' \
		CPPFLAGS='$(SYSROOT_CPPFLAGS_$*) -D_TIME_BITS=64' \
		LDFLAGS='$(SYSROOT_LDFLAGS_$*) -s -Wl,--gc-sections' \
		LIBRARIES='$(SYSROOT_LDLIBS_$*)'
