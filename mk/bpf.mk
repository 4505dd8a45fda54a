# Kernel-side programs. Each bpf/NAME.bpf.c becomes a libbpf skeleton, "bpf/NAME.skel.h".
# BPF code does not depend on the machine, so cross builds make the same skeletons.

BPF_CC ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
BPF_CFLAGS = -target bpf -std=gnu11 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -I. \
	-idirafter /usr/include/$(shell $(BPF_CC) -print-multiarch) -fdebug-prefix-map=$(CURDIR)=.
SKELETONS = $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))

PACKAGES += clang bpftool libbpf-dev

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_CFLAGS) -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(REC_OBJECTS): | $(SKELETONS)
