/* `.ARM.exidx`, the unwind table of 32-bit Arm. libunwind reads it, so only that build has this. */
#pragma once

#include "common/elf_file.h"
#include "record/stacks/arm_machine.h"

#ifdef __arm__
#define ARM_HAS_EXIDX true
#else
#define ARM_HAS_EXIDX false
#endif

/*
 * Returns from the function at `address`, as its table says. That is right only between the
 * function's prologue and its epilogue. False, and nothing changes, if there is no table.
 */
bool arm_exidx_return(const struct elf_file *file, uint32_t address, struct arm_machine *machine);
