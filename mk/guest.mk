# QEMU guests and the tests that run in them: see tests/guest/README.md.

BUILD ?= build
PYTHON ?= python3
GUEST := $(BUILD)/guest
GUEST_TESTS ?= guest
GUEST_MACHINES := x86_64 arm64 arm64-16k

ifneq ($(filter test-guest guests,$(MAKECMDGOALS)),)
PACKAGES += qemu-system-x86 qemu-system-arm e2fsprogs binutils python3 libelf1 \
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
endif

# The Debian architecture, then the package.
GUEST_KERNEL_x86_64 := amd64 linux-image-amd64
GUEST_KERNEL_arm64 := arm64 linux-image-arm64
GUEST_KERNEL_arm64-16k := arm64 linux-image-6.12-arm64-16k

GUEST_USERLAND_armhf := libc6 libstdc++6
GUEST_USERLAND_arm64 := $(GUEST_USERLAND_armhf) busybox-static linux-perf
GUEST_USERLAND_amd64 := $(GUEST_USERLAND_arm64) libbpf-tools libbpf1 libprotobuf-c1

GUEST_CC_amd64 := gcc
GUEST_CC_arm64 := aarch64-linux-gnu-gcc

GUEST_KERNELS := $(GUEST_MACHINES:%=$(GUEST)/%/kernel/vmlinux)
GUEST_IMAGES := $(GUEST_MACHINES:%=$(GUEST)/%/initramfs)
GUEST_USERLANDS := $(foreach arch,amd64 arm64 armhf,$(GUEST)/userland/$(arch)/.done)
GUEST_AGENTS := $(foreach arch,amd64 arm64,$(GUEST)/agent/$(arch)/bin/agent)
GUEST_MODULE_SOURCES := tests/guest/modules/Kbuild \
	$(wildcard tests/guest/modules/*.[ch] tests/guest/modules/*/*.[ch])

.PHONY: guests test-guest
guests: $(GUEST_IMAGES)

test-guest: all guests
	BUILD=$(BUILD) $(PYTHON) tests/run.py $(GUEST_TESTS)

$(GUEST_KERNELS) $(GUEST_USERLANDS) $(GUEST_AGENTS): | $(filter deps,$(MAKECMDGOALS))

$(GUEST_KERNELS): $(GUEST)/%/kernel/vmlinux: tests/guest/image/extract_kernel.py
	rm -rf $(@D)
	tools/fetch-packages --follow '^linux-image' $(firstword $(GUEST_KERNEL_$*)) $(@D)/package \
		$(lastword $(GUEST_KERNEL_$*))
	$(PYTHON) $< $(@D)/package $(@D)
	rm -rf $(@D)/package

$(GUEST_USERLANDS): $(GUEST)/userland/%/.done: mk/guest.mk
	rm -rf $(@D)
	tools/fetch-packages --follow '^z?lib' $* $(@D) $(GUEST_USERLAND_$*)
	touch $@

$(GUEST_AGENTS): $(GUEST)/agent/%/bin/agent: tests/guest/image/agent.c
	mkdir -p $(@D)
	$(GUEST_CC_$*) -O2 -Wall -Wextra -Werror -static -s -o $@ $<

# Asked for by the kernel's release, in case the package lists have moved on since it was fetched.
# Debian's Makefile includes another by its installed path.
$(GUEST)/x86_64/headers/.done: $(GUEST)/x86_64/kernel/vmlinux
	rm -rf $(@D)
	tools/fetch-packages --follow '^linux-(headers|kbuild)' amd64 $(@D) \
		linux-headers-$$(ls $(<D)/root/lib/modules)
	sed -i 's| /usr/src/| $(abspath $(@D))/usr/src/|' $(@D)/usr/src/*-amd64/Makefile
	touch $@

# Kbuild writes beside its sources, so it gets a copy. It would also take our ARCH, CC and flags
# for its own, so it gets an empty environment.
$(GUEST)/x86_64/modules/.done: $(GUEST)/x86_64/headers/.done $(GUEST_MODULE_SOURCES)
	rm -rf $(@D)
	mkdir -p $(@D)/root/modules
	cp -r tests/guest/modules $(@D)/source
	env -i PATH="$$PATH" make -s -C $(<D)/usr/src/*-amd64 M=$(abspath $(@D))/source \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp $(@D)/source/*.ko $(@D)/root/modules
	strip --strip-debug $(@D)/root/modules/*.ko
	touch $@

$(GUEST)/x86_64/initramfs: $(GUEST)/userland/amd64/.done $(GUEST)/agent/amd64/bin/agent \
	$(GUEST)/x86_64/modules/.done
$(GUEST)/arm64/initramfs $(GUEST)/arm64-16k/initramfs: $(GUEST)/userland/arm64/.done \
	$(GUEST)/userland/armhf/.done $(GUEST)/agent/arm64/bin/agent

$(GUEST_IMAGES): $(GUEST)/%/initramfs: tests/guest/image/pack_initramfs.py \
		tests/guest/image/init $(GUEST)/%/kernel/vmlinux
	$(PYTHON) $< $@.new --userland $(dir $(filter $(GUEST_USERLANDS),$^)) \
		--tree $(@D)/*/root $(patsubst %/bin/agent,%,$(filter $(GUEST_AGENTS),$^))
	mv $@.new $@
