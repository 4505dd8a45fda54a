#pragma once

#include "record/stacks/unwind.h"

/* What unwind_stack does, for 32-bit Arm code, which has no DWARF tables. */
enum stack_end arm_unwind_stack(const struct unwind_request *request, u64_vector *locations);
