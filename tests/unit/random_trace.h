/* A seeded random trace, and a digest of each row that is the same when it is written and read. */
#pragma once

#include "common/buffer.h"

struct random_shape {
	unsigned int segments;
	unsigned int blocks; /* in each segment */
	unsigned int rows;   /* in each block, at most */
	unsigned int depth;  /* of a stack, at most */
};

struct written_block {
	size_t end;       /* the offset after its last byte */
	size_t row_count; /* up to there */
	bool starts_segment;
};

struct random_trace {
	byte_buffer bytes;
	u64_vector rows;
	VECTOR(struct written_block) blocks;
};

void random_trace_init(struct random_trace *trace, uint64_t seed, struct random_shape shape);
void random_trace_deinit(struct random_trace *trace);

struct read_back {
	u64_vector rows;
	unsigned int recordings;
	unsigned int damages;
	unsigned int cuts;
	bool has_failed;
};

/* With a `from_us` other than 0, the reader may pass over earlier blocks. Free `rows`. */
struct read_back random_trace_read(const uint8_t *bytes, size_t size, uint64_t from_us);
