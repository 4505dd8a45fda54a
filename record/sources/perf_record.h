/* The fields of perf's records, whose layout depends on what their event asked for. */
#pragma once

#include <linux/perf_event.h>

#include "common/cursor.h"

struct record_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t register_mask;
	uint64_t branch_sample_type;
	uint64_t interrupt_register_mask;
	bool has_trailer; /* `sample_id_all`: other records end with some of a sample's fields */
};

struct record_layout record_layout_of(const struct perf_event_attr *attr);

/* Cursors point into the record. What the layout lacks is 0 or empty; `cpu` is then -1. */
struct perf_sample {
	uint64_t id;
	uint64_t ip;
	uint64_t time_ns;
	uint64_t period;
	uint64_t cgroup_id;
	uint32_t pid;
	uint32_t tid;
	int cpu;
	bool is_in_kernel;
	bool is_in_guest; /* or a hypervisor: its addresses are none of the task's */
	bool has_chain;
	bool has_stack;
	struct cursor counts; /* as read(2) gives them */
	struct cursor chain;
	uint64_t abi;
	uint64_t register_mask;
	struct cursor registers;
	struct cursor stack;
};

/* The idle tasks all have id 0, and a task that has been reaped has none. */
static inline bool record_is_of_one_task(const struct perf_sample *origin)
{
	return origin->tid && origin->tid != UINT32_MAX;
}

static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record));
}

/* Starts fetching what parsing a sample reads first, and last. */
static inline void record_prefetch(const struct perf_event_header *record)
{
	const size_t line = 64;
	const size_t lines = 16;

	for (size_t i = 1; i < lines; i++)
		__builtin_prefetch((const char *)record + i * line);
	__builtin_prefetch((const char *)record + record->size - 1);
}

/* Any record's task, time, CPU and id: the first fields of a sample, or another's trailer. */
bool record_parse_origin(const struct record_layout *layout, const struct perf_event_header *record,
			 struct perf_sample *origin);

bool record_parse_sample(const struct record_layout *layout, const struct perf_event_header *record,
			 struct perf_sample *sample);

/* One value of `perf_sample.counts`. */
struct perf_count {
	uint64_t id;
	uint64_t value;
};

/* Call with `index` 0, 1, ... until it returns false. */
bool record_parse_count(const struct record_layout *layout, struct cursor counts, uint64_t index,
			struct perf_count *count);
