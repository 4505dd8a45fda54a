/*
 * Writes a trace. The caller adds things to the open block and takes finished blocks as bytes, so
 * the writer does no I/O. Ids hold until the next segment starts; the caller then adds again the
 * threads, modules, functions, frames and series that it still uses. Facts and events last.
 */
#pragma once

#include "common/buffer.h"
#include "format/trace.h"

struct trace_writer;

struct trace_writer *trace_writer_create(uint64_t start_us);
void trace_writer_destroy(struct trace_writer *writer);

/* A later value replaces an earlier one. */
void trace_writer_set_fact(struct trace_writer *writer, const char *key, const char *value);
void trace_writer_set_wall_clock(struct trace_writer *writer, struct trace_wall_clock clock);

uint32_t trace_writer_add_event(struct trace_writer *writer, const struct trace_event *event);
uint32_t trace_writer_add_thread(struct trace_writer *writer, const struct trace_thread *thread);
uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module);
uint32_t trace_writer_add_series(struct trace_writer *writer, const struct trace_series *series);
uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function);

/* An address, less than TRACE_MAX_OFFSET into a function. Add each once. */
uint32_t trace_writer_add_frame(struct trace_writer *writer, uint32_t function, uint32_t offset,
				bool is_return_address);

/* `frames` start at the root, and are at most TRACE_MAX_DEPTH. */
void trace_writer_add_sample(struct trace_writer *writer, const struct trace_sample *sample,
			     enum stack_end end, const uint32_t *frames, size_t depth);
void trace_writer_add_reading(struct trace_writer *writer, const struct trace_reading *reading);
void trace_writer_add_gap(struct trace_writer *writer, struct trace_gap gap);
void trace_writer_add_usage(struct trace_writer *writer, struct trace_usage usage);

/* Ask before each sample or reading: the limits of a trace rest on it. */
bool trace_writer_block_is_full(const struct trace_writer *writer);
bool trace_writer_segment_is_full(const struct trace_writer *writer);

/* The most bytes that the open block would take if it were flushed now. */
size_t trace_writer_block_bound(const struct trace_writer *writer);

enum trace_boundary {
	TRACE_ENDS_BLOCK,
	TRACE_ENDS_SEGMENT,
	TRACE_ENDS_TRACE
};

/* Appends the open block to `output`. A file is `trace_put_header` and then the blocks. */
void trace_writer_flush(struct trace_writer *writer, uint64_t end_us, enum trace_boundary boundary,
			byte_buffer *output);

/* An empty block that ends a copy of the blocks so far, while the writer carries on. */
void trace_writer_put_end(struct trace_writer *writer, byte_buffer *output);

void trace_put_header(byte_buffer *output);
