/*
 * Some code has no unwind table: `_init`, the C runtime's stubs, the end of `clone3`. It is short
 * and plain, so its frame can be found by following its instructions to the return.
 */
#pragma once

#include "common/elf_file.h"
#include "record/stacks/frame_rule.h"

/* False at the first instruction that it does not know to be harmless. */
bool x86_64_frame_rule(const struct elf_file *file, uint64_t address, bool is_return,
		       union frame_rule *rule);

/* The size of a ModRM byte and of what it implies. */
size_t x86_64_operand_size(uint8_t modrm, uint8_t sib);
