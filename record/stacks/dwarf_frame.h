/* One row of an unwind table, as libdw gives it: cut down to a small rule, or applied in full. */
#pragma once

#include <elfutils/libdw.h>

#include "record/stacks/frame_rule.h"
#include "record/stacks/registers.h"

union frame_rule dwarf_frame_to_rule(Dwarf_Frame *frame, const struct arch *arch);

/* Turns `registers` into the caller's. Those that can't be recovered become unknown. */
enum step_result dwarf_frame_step(Dwarf_Frame *frame, const struct arch *arch,
				  const struct stack_copy *stack, struct registers *registers);
