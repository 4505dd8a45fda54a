/* The stubs through which a binary calls other libraries. They have no symbols of their own. */
#pragma once

#include "common/symbols.h"
#include "record/stacks/arch.h"

struct plt_section {
	uint64_t address;
	struct cursor code;
};

/* Zeroed is ready: the sections are read when they are first needed. */
struct plt {
	bool is_loaded;
	size_t count;
	struct plt_section sections[4];
};

/* False if the address is in no PLT. `*slot` is the GOT slot that the stub jumps through, or 0. */
bool plt_stub_at(struct plt *plt, const struct elf_file *file, const struct arch *arch,
		 uint64_t address, uint64_t *start, uint64_t *slot);

/* `NAME@plt`, to be freed. */
char *plt_stub_name(const struct elf_file *file, const struct symbols *symbols, uint64_t slot);

bool plt_frame_at(struct plt *plt, const struct elf_file *file, const struct arch *arch,
		  uint64_t address, struct bare_frame *frame);
