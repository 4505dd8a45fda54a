/*
 * Input that is handed out in pieces which stay where they are, so that records can be sorted
 * without being copied. A file is mapped; a pipe or a decompressor fills chunks, which are used
 * again once the caller has said twice that a round is over.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

struct chunk {
	byte_buffer bytes;
	uint64_t round; /* in which it was last handed out from */
};

/* Zeroed, with either `rest` or `fill` set, is ready. */
struct byte_stream {
	struct cursor rest;
	/* Writes up to `size` bytes and returns how many; 0 when there are none for now. */
	size_t (*fill)(void *context, uint8_t *bytes, size_t size);
	void *context;

	byte_buffer current;
	VECTOR(struct chunk) retired; /* oldest first */
	uint64_t round;
};

/* The next `size` bytes, which are not consumed; NULL if there are not that many. */
const uint8_t *byte_stream_peek(struct byte_stream *stream, size_t size);
const uint8_t *byte_stream_take(struct byte_stream *stream, size_t size);
bool byte_stream_skip(struct byte_stream *stream, uint64_t size);

/* A copy that is aligned, and lasts as long as what is taken now. */
const void *byte_stream_keep(struct byte_stream *stream, const void *bytes, size_t size);

void byte_stream_end_round(struct byte_stream *stream);
void byte_stream_deinit(struct byte_stream *stream);
