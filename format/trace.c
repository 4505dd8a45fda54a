#include "format/trace.h"

const char *stack_end_name(unsigned int end)
{
	static const char *const names[STACK_END_KNOWN] = {
		[STACK_END_ROOT] = "root",
		[STACK_END_TRUNCATED] = "truncated",
		[STACK_END_NO_UNWIND_INFO] = "no-unwind-info",
		[STACK_END_BAD_FRAME] = "bad-frame",
		[STACK_END_UNMAPPED] = "unmapped",
		[STACK_END_UNSUPPORTED_ABI] = "unsupported-abi",
		[STACK_END_FRAME_POINTERS] = "chain-end",
		[STACK_END_NO_STACK] = "no-stack",
		[STACK_END_ESTIMATED] = "estimated",
	};

	return end < STACK_END_KNOWN ? names[end] : "unknown";
}
