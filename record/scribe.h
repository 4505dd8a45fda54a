/* The write thread: it names, compresses and writes, so that the drain thread never waits for that.
 */
#pragma once

#include "format/trace.h"
#include "record/output.h"
#include "record/queue.h"

struct scribe_options {
	uint64_t start_ns;
	struct trace_wall_clock wall_clock; /* of an imported recording */
	bool is_live;                       /* times are this machine's, and are now */
	uint64_t keep_last_ns;              /* of a flight recorder; else 0 */
	uint64_t max_size;                  /* 0 if there is no limit */
};

enum scribe_state {
	SCRIBE_WRITING,
	SCRIBE_REACHED_MAX_SIZE,
	SCRIBE_FAILED
};

struct scribe;

struct scribe *scribe_start(struct queue *queue, struct output *output,
			    struct scribe_options options);

/* From any thread. Once it is not SCRIBE_WRITING, messages are discarded. */
enum scribe_state scribe_state(const struct scribe *scribe);
uint64_t scribe_size(const struct scribe *scribe);

struct scribe_totals {
	uint64_t size;
	uint64_t samples;
	uint64_t complete; /* of those, with stacks that reach their root */
	uint64_t lost;
	bool reached_max_size;
};

/* Frees the scribe, and leaves the trace unfinished. */
void scribe_abandon(struct scribe *scribe);

/* Closes the queue, writes what is in it and ends the trace. Frees the scribe. */
bool scribe_finish(struct scribe *scribe, struct scribe_totals *totals, struct error *error);
