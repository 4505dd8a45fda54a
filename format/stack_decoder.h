/* The reading half of `stack_code.h`. */
#pragma once

#include "common/cursor.h"
#include "common/vector.h"
#include "format/stack_code.h"

struct trace_node {
	uint32_t parent; /* always a lower id */
	uint32_t function;
	uint32_t call_site; /* in the parent's function */
	uint32_t depth;     /* 0 for a root, whose id is its end, and which has no function */
};

struct decoder_edge {
	uint32_t call_site;
	uint32_t callee;
};

struct decoder_function {
	VECTOR(struct decoder_edge) edges;
	u32_vector leaf_offsets;
};

struct stack_decoder {
	VECTOR(struct trace_node) nodes;
	VECTOR(uint8_t) ends; /* by node; apart, since every sample needs it */
	VECTOR(struct decoder_function) functions;
	struct decoder_function roots;
	uint32_t next_callee;
	uint32_t leaf_count;
};

void stack_decoder_init(struct stack_decoder *decoder);
void stack_decoder_deinit(struct stack_decoder *decoder);

/* Call before decoding stacks that may use the functions. */
void stack_decoder_set_function_count(struct stack_decoder *decoder, size_t count);

/* Invalid input fails one of the `columns`, and yields some valid node. */
uint32_t stack_decoder_new_nodes(struct stack_decoder *decoder, uint64_t code, uint32_t previous,
				 struct cursor *columns);
uint32_t stack_decoder_leaf_offset(struct stack_decoder *decoder, uint32_t node,
				   struct cursor *columns);

static inline uint32_t stack_decoder_node_id(const struct stack_decoder *decoder, uint64_t high,
					     struct cursor *low)
{
	uint64_t node = high << NODE_LOW_BITS | cursor_u8(low);

	if (node < decoder->nodes.count)
		return (uint32_t)node;
	cursor_fail(low);
	return 0;
}
