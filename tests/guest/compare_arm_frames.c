/*
 * Compares what rec reads from 32-bit Arm instructions with the compiler's `.debug_frame`.
 * Usage: compare_arm_frames FILE. For each input line `ADDRESS IS_RETURN`, it prints a verdict.
 */
#include <stdio.h>

#include "record/stacks/arm_code.h"
#include "record/stacks/arm_frame.h"
#include "record/stacks/dwarf_frame.h"

#define WORD 4

/* A table may name a slot that an epilogue has popped, or a register that is saved but unchanged.
 */
static const char *verdict(union arm_rule read, union frame_rule told)
{
	if (told.kind != RULE_FROM_SP || (read.kind == RULE_GENERAL && read.base != ARM_SP))
		return "incomparable";
	if (read.kind != RULE_GENERAL)
		return "unknown";
	return read.offset == told.cfa_offset &&
			       (!read.return_slot || read.return_slot * WORD == -told.return_slot)
		       ? "same"
		       : "different";
}

int main(int argc, char **argv)
{
	struct elf_file *file = elf_file_open(argv[1]);
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		uint32_t address = (uint32_t)strtoul(line, &rest, 16);
		bool is_return = strtoul(rest, NULL, 10);
		Dwarf_Frame *frame = NULL;

		dwarf_cfi_addrframe(dwarf_getcfi(dwarf), (address & ~1U) - is_return, &frame);
		puts(frame ? verdict(arm_frame_rule(file, address, is_return),
				     dwarf_frame_to_rule(frame, &arch_arm))
			   : "incomparable");
		free(frame);
	}
	dwarf_end(dwarf);
	elf_file_destroy(file);
	return 0;
}
