/* Applies perf records, from any source and in time order, to the collector. */
#pragma once

#include "record/collector.h"

/* What the records of one opened event mean. */
struct stream {
	struct record_layout layout;
	uint64_t period; /* where samples don't state theirs */
	uint8_t event;
	bool is_clock;
	bool is_side_band;  /* it only reports mappings, tasks and context switches */
	bool is_wait_stack; /* its samples are the stacks with which tasks leave the CPU */
	bool has_build_ids;
	bool counts_each_thread; /* samples carry a value that is their own thread's */
	/*
	 * Numbers, from 1, the threads that events were opened on. A thread that starts while we
	 * attach may inherit events and then get its own; only those of the latest subject count.
	 */
	uint32_t subject;
};

/* Zeroed, with `collector` set, has no streams. */
struct decoder {
	struct collector *collector;
	VECTOR(struct stream) streams;
	struct map stream_of_id; /* an index plus 1 */
	struct map counts_seen;  /* by stream: the latest value in a sample, plus 1 */
	bool layouts_differ;
	uint64_t time_ns;                          /* of the latest record */
	uint64_t lost_in_advance[TRACE_GAP_KINDS]; /* counted, though a record of it may yet come */

	/* If set, sees each record first, and returns true if that has dealt with it. */
	bool (*intercept)(void *context, const struct perf_event_header *record,
			  struct stream *stream);
	void *context;
};

/* A record with an id that was not given belongs to the first stream. */
void decoder_add_stream(struct decoder *decoder, uint64_t id, const struct stream *stream);
void decoder_deinit(struct decoder *decoder);

/* 0 if the record has none. */
uint64_t decoder_time(const struct decoder *decoder, const struct perf_event_header *record);

/* A malformed record is counted as lost. */
void decoder_take(struct decoder *decoder, const struct perf_event_header *header);

/* Adds what is missing from the losses so far, where the kernel has counted `total`. */
void decoder_settle_loss(struct decoder *decoder, enum trace_gap_kind kind, uint64_t time_ns,
			 uint64_t total);

/* The fields of a MMAP or MMAP2 record. The path points into it. */
bool decoder_parse_mapping(const struct perf_event_header *record, const struct stream *stream,
			   uint32_t *pid, uint32_t *tid, struct mapping_report *mapping);
