/* The events that a recording opens on each of its subjects, worked out from the settings. */
#pragma once

#include "record/perf_open.h"
#include "record/sources/decoder.h"
#include "record/sources/perf_rings.h"
#include "record/sources/source.h"

struct planned_event {
	const char *name;
	struct perf_event_attr attr;
	struct stream stream;
	const u32_vector *cpus; /* those that its PMU covers; empty for all */
	enum ring_role ring;
	/* Also for others who can map a target's code: other threads, CPUs or cgroups. */
	bool is_for_bystanders;
	int filter_fd; /* a BPF program that decides which samples are taken, or 0 */
};

struct perf_plan {
	VECTOR(struct planned_event) events;
	size_t stack_size;
	struct thinning_bpf *thinning;
};

/* The room that one sample would like in its ring. */
size_t perf_plan_sample_size(const struct settings *settings);

/* Also tells the trace, and the user, what will be sampled. */
bool perf_plan_init(struct perf_plan *plan, const struct settings *settings,
		    const struct targets *targets, const struct perf_abilities *abilities,
		    const struct perf_rings *rings, struct collector *collector,
		    struct error *error);
void perf_plan_deinit(struct perf_plan *plan);
