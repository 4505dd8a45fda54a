# Libraries and compilers for static Arm builds from an x86-64 host.
#
# Each variable ends in an ARCH, `arm64` or `arm`: $(CROSS_PREFIX_$(ARCH))gcc is the compiler.
# Whatever uses the flags depends on $(BUILD)/sysroot/$(ARCH)/.done. The C library is the cross
# compiler's own, so the folder is searched in addition to its paths and is no --sysroot.

BUILD ?= build
CROSS_ARCHES := arm64 arm

DEBIAN_ARCH_arm64 := arm64
DEBIAN_ARCH_arm := armhf
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_arm := arm-linux-gnueabihf

SYSROOT_PACKAGES_arm64 := libzstd-dev libelf-dev libdw-dev libiberty-dev libbpf-dev zlib1g-dev \
	liblzma-dev libbz2-dev
SYSROOT_PACKAGES_arm := $(SYSROOT_PACKAGES_arm64) libunwind-dev

SYSROOT_LDLIBS_arm64 := -lbpf -ldw -lelf -liberty -lzstd -llzma -lbz2 -lz -lm
SYSROOT_LDLIBS_arm := -lunwind-arm -lunwind $(SYSROOT_LDLIBS_arm64)

define cross_variables
CROSS_PREFIX_$(1) := $(TRIPLET_$(1))-
CROSS_PACKAGES_$(1) := gcc-$(TRIPLET_$(1)) libc6-dev-$(DEBIAN_ARCH_$(1))-cross
SYSROOT_CPPFLAGS_$(1) := -isystem $(BUILD)/sysroot/$(1)/usr/include \
	-isystem $(BUILD)/sysroot/$(1)/usr/include/$(TRIPLET_$(1))
SYSROOT_LDFLAGS_$(1) := -static -Wl,-z,max-page-size=65536 \
	-L$(BUILD)/sysroot/$(1)/usr/lib/$(TRIPLET_$(1))
endef
$(foreach arch,$(CROSS_ARCHES),$(eval $(call cross_variables,$(arch))))

$(CROSS_ARCHES:%=$(BUILD)/sysroot/%/.done): $(BUILD)/sysroot/%/.done: mk/cross.mk \
		| $(filter deps,$(MAKECMDGOALS))
	rm -rf $(@D)
	tools/fetch-packages $(DEBIAN_ARCH_$*) $(@D) $(SYSROOT_PACKAGES_$*)
	touch $@
