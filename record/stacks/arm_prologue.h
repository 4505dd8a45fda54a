/* For 32-bit Arm functions without an unwind table, which is most of Debian's C library. */
#pragma once

#include "record/stacks/arm_machine.h"

/*
 * Returns from the function whose call or computed jump ends at the machine's address, by undoing
 * what it has done since it saved the link register. False, and nothing changes, if that can't be
 * found out.
 */
bool arm_prologue_return(const struct elf_file *file, bool is_call, struct arm_machine *machine);
