/*
 * Some code has no unwind table: `_init`, the C runtime's stubs, the end of `clone3`. It is short
 * and plain, so its frame can be found by following its instructions to the return.
 */
#pragma once

#include "common/elf_file.h"

struct scanned_frame {
	int32_t stack_bytes; /* from the stack pointer up to the caller's */
	int32_t fp_offset; /* from the stack pointer to the saved frame pointer; negative if none */
};

/* False at the first instruction that it does not know to be harmless. */
bool x86_64_scan_to_return(const struct elf_file *file, uint64_t address,
			   struct scanned_frame *frame);

/* The size of a ModRM byte and of what it implies. */
size_t x86_64_operand_size(uint8_t modrm, uint8_t sib);
