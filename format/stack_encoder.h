/* The writing half of `stack_code.h`. A zeroed encoder is ready for a new segment. */
#pragma once

#include "common/buffer.h"
#include "common/map.h"
#include "format/stack_code.h"

struct encoder_frame {
	uint32_t function;
	uint32_t call_site;
	uint32_t leaf_code; /* LEAF_CODE_NEW until it has been a leaf */
	/* Most call sites call one function, whose edge then needs no hashing. */
	uint32_t first_callee;
	uint32_t first_edge_code;
};

struct encoder_node {
	uint32_t caller_frame;
	uint32_t function;
	uint32_t first_child; /* most nodes have one child, which then needs no hashing */
};

struct encoder_function {
	uint32_t edge_count;
	uint32_t leaf_count;
};

/* A CPU's previous stack: the next one mostly starts the same. */
struct encoder_path {
	u32_vector frames;
	u32_vector nodes; /* the root, then one for each frame */
};

struct stack_encoder {
	VECTOR(struct encoder_frame) frames;
	VECTOR(struct encoder_node) nodes;
	VECTOR(struct encoder_function) functions;
	struct map later_children;
	struct map edge_codes;
	uint32_t root_edge_count;
	uint32_t next_callee;
};

uint32_t stack_encoder_add_frame(struct stack_encoder *encoder, uint32_t function,
				 uint32_t call_site);

/* `frames` start at the root. */
void stack_encoder_put(struct stack_encoder *encoder, struct encoder_path *path, enum stack_end end,
		       const uint32_t *frames, size_t depth, byte_buffer *columns);

void stack_encoder_deinit(struct stack_encoder *encoder);
