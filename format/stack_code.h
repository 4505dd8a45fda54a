/*
 * How stacks are coded. A segment's stacks form a tree whose nodes are calls: "in the parent's
 * function, this call site called this function". A sample is a node and an address within that
 * node's function, so a hot loop is one node, however many of its addresses are hit.
 *
 * Most new nodes repeat a call that was seen elsewhere in the tree, so a node is coded as an index
 * into the calls (edges) that its parent's function has made. Leaf addresses are likewise indexes
 * into those seen in their function.
 *
 * Nodes 0 to STACK_END_SLOTS - 1 are the roots, one for each way that a stack can end.
 */
#pragma once

#include "format/trace.h"

/* Values in COLUMN_STACK. */
enum stack_code {
	STACK_CODE_SAME,          /* the node of this CPU's previous sample */
	STACK_CODE_NEW_NEARBY,    /* new nodes, under that node or an ancestor of it */
	STACK_CODE_NEW_ELSEWHERE, /* new nodes, under a node given by its id */
	STACK_CODE_FIRST_ID,      /* this, plus a known node's id without its low byte */
};

/* Values in COLUMN_EDGE. */
enum edge_code {
	EDGE_CODE_STOP,
	EDGE_CODE_NEW,
	EDGE_CODE_FIRST_INDEX
};

/* Values in COLUMN_LEAF. */
enum leaf_code {
	LEAF_CODE_NEW,
	LEAF_CODE_FIRST_INDEX
};

/* Values in COLUMN_CALLEE. */
enum callee_code {
	CALLEE_CODE_NEXT,
	CALLEE_CODE_FIRST_ID
};

#define NODE_LOW_BITS 8

/* Where a function was when it called, or was interrupted. */
static inline uint32_t call_site_of(uint32_t offset, bool is_return_address)
{
	return offset << 1 | !is_return_address;
}

static inline uint32_t call_site_offset(uint32_t call_site)
{
	return call_site >> 1;
}

static inline bool call_site_is_return_address(uint32_t call_site)
{
	return !(call_site & 1);
}
