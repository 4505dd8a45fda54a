/*
 * Reads a trace from a descriptor, front to back, so pipes work. The input may hold several
 * recordings, as `cat` joins them. After damage, reading goes on from the next segment.
 */
#pragma once

#include "format/segment.h"

enum trace_step {
	TRACE_STEP_RECORDING, /* a recording starts; `start_us` and `wall_clock` are known */
	TRACE_STEP_BLOCK,     /* `segment` has the rows of another block */
	TRACE_STEP_DAMAGE,    /* `error` says what was skipped; go on */
	TRACE_STEP_CUT_SHORT, /* the recording has no end; go on */
	TRACE_STEP_DONE,
	TRACE_STEP_FAILED, /* `error` says why nothing more can be read */
};

struct trace_reader_options {
	enum trace_detail detail;
	/* If set, is asked at the end of the input whether to try again, for a growing file. */
	bool (*wait_for_more)(void *context);
	void *context;
};

/* What the latest step yielded. */
struct trace_position {
	struct trace_segment *segment;
	bool starts_segment; /* ids seen before mean nothing now */
	uint64_t start_us;   /* of the recording */
	uint64_t end_us;     /* of what has been passed of it */
	uint64_t bytes_read;
};

struct trace_reader;

struct trace_reader *trace_reader_create(int fd, struct trace_reader_options options);
void trace_reader_destroy(struct trace_reader *reader);

/* A recording's first block follows its TRACE_STEP_RECORDING at once. */
enum trace_step trace_reader_next(struct trace_reader *reader, struct trace_position *position,
				  struct error *error);

/*
 * Lets the reader pass over blocks of this recording that are outside a time range, without
 * decoding them. Rows outside the range may still be yielded, and so is each level that holds at
 * its start.
 */
void trace_reader_narrow(struct trace_reader *reader, uint64_t from_us, uint64_t to_us);
