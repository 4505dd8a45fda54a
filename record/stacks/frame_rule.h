/* How to get from a frame to its caller's, small enough to be cached in one word. */
#pragma once

#include <stdint.h>

enum rule_kind {
	RULE_ABSENT, /* not looked up yet */
	RULE_FROM_SP,
	RULE_FROM_FP,
	RULE_GENERAL, /* only libdw's full rules describe it */
	RULE_SIGNAL,  /* the same, or with `cfa_offset` saved registers; the caller was interrupted
		       */
	RULE_ROOT,    /* there is no caller */
	RULE_PLANTED, /* a root that is returned to without having called, as by makecontext */
	RULE_FRAME_POINTER, /* no table; any `cfa_offset` is how far back a frame was set up */
	RULE_OTHER_STACK,   /* the caller is on a stack that was not copied */
	RULE_AFTER_CLONE,   /* a root in the new thread, whose register 0 is 0; else RULE_FROM_SP */
	RULE_NO_INFO,
	RULE_NOT_A_RETURN, /* no call comes before this address */
};

#define RULE_CFA_BITS 24
#define RULE_SLOT_BITS 16

/* The canonical frame address (CFA) is the caller's stack pointer. Slots are offsets from it. */
union frame_rule {
	uint64_t bits;
	struct {
		uint64_t kind : 4;
		uint64_t interrupts_caller : 1; /* Go calls some functions from a signal handler */
		uint64_t forgets_fp : 1;
		uint64_t is_from_code : 1;     /* and not from a table, so the caller is checked */
		uint64_t raises_exception : 1; /* it overwrites its own return address */
		int64_t cfa_offset : RULE_CFA_BITS;
		int64_t return_slot : RULE_SLOT_BITS; /* 0: still in the link register */
		int64_t fp_slot : RULE_SLOT_BITS;     /* 0: still in its register */
	};
};

static inline union frame_rule frame_rule_of(enum rule_kind kind)
{
	return (union frame_rule){ .bits = kind };
}
