/* Decodes blocks: a segment's tables grow with each one, and its rows replace the previous one's.
 */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "format/stack_decoder.h"

/* How much of its stack a sample gets. Each level costs time. */
enum trace_detail {
	TRACE_NO_STACKS, /* nor functions; `node` and `end` mean nothing */
	TRACE_STACKS,
	TRACE_LEAF_OFFSETS,
};

/* Every id in a decoded block is valid in these tables. Text is raw: any bytes but NUL. */
struct trace_segment {
	struct trace_wall_clock wall_clock;
	VECTOR(struct trace_fact) facts; /* a later value replaces an earlier one */
	VECTOR(struct trace_event) events;
	VECTOR(struct trace_thread) threads;
	VECTOR(struct trace_module) modules;
	VECTOR(struct trace_function) functions;
	VECTOR(struct trace_series) series;
	struct stack_decoder stacks;

	/* The rows of the latest block. */
	VECTOR(struct trace_sample) samples;
	VECTOR(struct trace_reading) readings;
	VECTOR(struct trace_gap) gaps;
	VECTOR(struct trace_usage) usages;

	/* The decoder's own. */
	VECTOR(struct trace_sample) lanes;
	VECTOR(struct trace_reading) last_readings;
	uint64_t last_reading_us;
	string_vector texts;
	size_t text_size;
};

void trace_segment_init(struct trace_segment *segment);
void trace_segment_deinit(struct trace_segment *segment);

/*
 * Brings `copy` up to date with the latest block, so that it can be read while `segment` decodes
 * the next. The rows and the text move. A zeroed copy is empty.
 */
void trace_segment_hand_over(struct trace_segment *segment, struct trace_segment *copy,
			     bool starts_segment);

/* After a failure the segment is good only for trace_segment_deinit. */
bool trace_segment_decode(struct trace_segment *segment, const byte_buffer *columns,
			  enum trace_detail detail, struct error *error);
