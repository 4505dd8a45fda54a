/* Puts the records of a perf.data file in time order, and feeds them to the decoder. */
#pragma once

#include "record/import/binaries.h"

struct pending_record {
	uint64_t time_ns;
	const struct perf_event_header *record;
};

struct converter {
	struct perf_file file;
	struct binaries binaries;
	struct collector *collector;
	struct decoder decoder;
	bool with_args;

	VECTOR(struct pending_record) pending;
	u64_vector known_id_counts; /* by event */
	uint64_t newest_ns;
	uint64_t settled_ns; /* the newest time of the previous round */
	uint64_t counted_losses;
	uint32_t described_count; /* events that the trace has been told of */
	uint64_t start_ns;        /* of the first sample; valid once `has_started` */
	bool has_started;
	bool has_stack_copies;
	bool is_unwanted;

	/* Called after each batch has been sent. Returns whether more is wanted. */
	bool (*on_progress)(void *context);
	void *context;
};

/* Call converter_deinit even after a failure. */
bool converter_init(struct converter *converter, int fd, struct symbol_store *store,
		    struct queue *queue, struct error *error);
bool converter_run(struct converter *converter, struct error *error);
void converter_deinit(struct converter *converter);
