/* The drain thread's state. Sources feed it, and it turns each sample into a stack and a message.
 */
#pragma once

#include "record/cpu_activity.h"
#include "record/sources/perf_record.h"
#include "record/stacks/unwind.h"
#include "record/tasks.h"

/* What is kept of a CPU's previous sample, which the next one mostly resembles. */
struct cpu_lane {
	u64_vector locations;
	struct unwind_memory memory;
};

struct collector {
	struct outbox outbox;
	struct module_set modules;
	struct task_table tasks;
	struct waits *waits; /* with --off-cpu */
	struct address_space kernel;
	struct cpu_activity activity;
	const struct arch *arch; /* NULL if we have no table for the machine */
	bool chains_are_exact;   /* the recorder has stepped return addresses back already */

	/* Tests see each unwind through this, while the copied stack is still there. */
	void (*observe)(void *context, const struct unwind_request *request);
	void *observer;

	u64_vector locations; /* of the sample at hand, leaf first */
	VECTOR(struct cpu_lane) lanes;
	uint64_t sample_count;
	uint64_t gap_counts[TRACE_GAP_KINDS];
};

/* `origin` is NULL when the recording is of this machine. */
struct collector *collector_create(struct queue *queue, const struct module_origin *origin);
void collector_destroy(struct collector *collector);

void collector_add_sample(struct collector *collector, struct task *task,
			  const struct perf_sample *sample, uint8_t event, uint64_t weight);

/* The two halves of that: the first fills `locations`, and the second sends them. */
enum stack_end collector_unwind(struct collector *collector, const struct task *task,
				const struct perf_sample *sample);
void collector_send(struct collector *collector, struct task *task, uint64_t time_ns, int cpu,
		    uint8_t event, uint64_t weight, enum stack_end end);

/* Sends what has added up by `time_ns`: CPU time, and long open waits, or for a complete trace all.
 */
void collector_report(struct collector *collector, uint64_t time_ns, bool is_complete);

/* Records of mappings may be missing, so each process's are read anew at its next sample. */
void collector_doubt_maps(struct collector *collector);

void collector_add_gap(struct collector *collector, enum trace_gap_kind kind, uint64_t time_ns,
		       uint64_t count);
