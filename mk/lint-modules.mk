# clang-tidy for the guests' kernel modules, against the headers that they are built with.
.PHONY: lint-modules

KERNEL_HEADERS = $(GUEST)/x86_64/headers
# The shell looks for the headers, because make may have read their folder before they were fetched.
KERNEL_INCLUDES = $(foreach folder,arch/x86/include include,\
	$(foreach part,. generated uapi generated/uapi,\
	$(shell ls -d $(KERNEL_HEADERS)/usr/src/linux-headers-*/$(folder)/$(part) 2>/dev/null)))
TIDIED_MODULES = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(GUEST_MODULE_SOURCES)))

$(TIDIED_MODULES): TIDY_FLAGS = -std=gnu11 -O2 -nostdinc $(KERNEL_INCLUDES:%=-isystem %) \
	-include linux/kconfig.h -include linux/compiler_types.h \
	-D__KERNEL__ -DMODULE -DCC_USING_FENTRY -DKBUILD_MODNAME='"module"'
$(TIDIED_MODULES): $(KERNEL_HEADERS)/.done

lint-modules: $(TIDIED_MODULES)
lint: lint-modules
