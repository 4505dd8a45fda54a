/*
 * Frames of arm64 code that has no unwind table, such as the vDSO. The frame pointer alone would
 * lose the caller wherever a function has not set it up, so the code is followed to its return.
 */
#pragma once

#include "common/elf_file.h"
#include "record/stacks/frame_rule.h"

/* False if no way leads to a return. */
bool arm64_frame_rule(const struct elf_file *file, uint64_t address, bool is_return,
		      union frame_rule *rule);
