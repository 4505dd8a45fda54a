/*
 * Everything that the traces name, under ids that hold across segments and recordings. It grows
 * with what is distinct, never with the number of samples. All text in it is printable.
 */
#pragma once

#include "common/interner.h"
#include "format/trace.h"
#include "report/stack_table.h"

struct event {
	const char *name;
	enum trace_event_kind kind;
	uint64_t period_ns; /* in the first recording that has it */
	bool is_secondary;
	uint64_t sample_count;
};

static inline bool event_is_wait(const struct event *event)
{
	return event->kind > TRACE_EVENT_COUNT;
}

/* Whether its samples are samples proper: not waits, and not values that were read along. */
static inline bool event_is_sampled(const struct event *event)
{
	return !event_is_wait(event) && !event->is_secondary;
}

struct process {
	uint32_t pid;
	const char *comm; /* its latest */
	bool has_main_thread;
};

/* A thread over its whole life. */
struct task {
	uint32_t tid;
	uint32_t process;
	const char *comm; /* the latest that the filters let through */
	uint64_t cpu_us;
	uint64_t runnable_us; /* preempted, and waiting for a CPU */
	bool has_cpu_time;
	bool is_selected; /* the filters let at least one of its identities through */
};

/* A task under one name and in one cgroup. */
struct thread {
	uint32_t task;
	uint32_t comm; /* these two index `model.texts` */
	uint32_t cgroup;
	bool is_selected;
};

struct module {
	const char *name;
	const char *path;
	const char *build_id;
	const char *names_from;
	uint32_t flags;
};

/* What a frame is shown as: a function, or with --raw and --lines a place in one. */
struct function {
	const char *name;      /* `module+0xSTART` if it has none */
	const char *bare_name; /* with --lines, without the position; else NULL */
	uint32_t module;
	bool is_named;
	uint32_t offset;  /* with --raw */
	uint64_t address; /* with --raw */
};

/* Holds frames that are no code, such as [incomplete]. Its name is "". */
#define MODULE_NONE 0

/* Zeroed, then model_init. */
struct model {
	struct interner texts;
	VECTOR(struct trace_fact) facts;
	VECTOR(struct fact_origin {
		uint32_t latest_recording;
		uint32_t recording_count;
	}) fact_origins;
	VECTOR(struct event) events;
	VECTOR(struct process) processes;
	VECTOR(struct task) tasks;
	VECTOR(struct thread) threads;
	VECTOR(struct module) modules;
	VECTOR(struct function) functions;
	VECTOR(struct trace_series) series;
	struct stack_table stacks;

	/* Each numbers the keys of the table of the same name. */
	struct interner event_keys;
	struct interner module_keys;
	struct interner function_keys;
	struct interner series_keys;
	struct map marker_ids;
	struct map thread_ids;
	struct map identity_ids;
	/* Of the recording being read. */
	struct map task_of_serial;
	struct map process_of_pid;
	struct map fact_of_key;
	uint32_t recording_count;
};

void model_init(struct model *model);
void model_deinit(struct model *model);

/* Tasks of different recordings are never the same. */
void model_start_recording(struct model *model);

/* A lasting, printable copy. */
const char *model_text(struct model *model, const char *raw);

/* A fact's value where merged recordings disagree. */
#define MODEL_MIXED "mixed"

void model_add_fact(struct model *model, const struct trace_fact *fact);

/* `otherwise` if no trace states it. */
const char *model_fact(const struct model *model, const char *key, const char *otherwise);

/* How many of the merged recordings state it. */
uint32_t model_count_fact(const struct model *model, const char *key);

/* Whether there are readings of a meter whose name starts so. */
bool model_has_meter(const struct model *model, const char *meter);

/* Each returns the id, which an equal thing that was added before shares. */
uint32_t model_add_event(struct model *model, const struct trace_event *event);
uint32_t model_add_thread(struct model *model, const struct trace_thread *thread);
uint32_t model_add_module(struct model *model, const struct trace_module *module);
uint32_t model_add_series(struct model *model, const struct trace_series *series);

/* The name is raw, and "" if there is none; then `start` makes one. */
uint32_t model_add_function(struct model *model, uint32_t module, const char *name, uint64_t start);

/* One address in a function, as a frame of its own. */
uint32_t model_add_address(struct model *model, uint32_t function, uint64_t start, uint32_t offset);

/* A frame that is no code. The name must be a literal. */
uint32_t model_add_marker(struct model *model, const char *name);

static inline const struct task *model_task_of(const struct model *model, uint32_t thread)
{
	return &model->tasks.items[model->threads.items[thread].task];
}

static inline const struct module *model_module_of(const struct model *model, uint32_t function)
{
	return &model->modules.items[model->functions.items[function].module];
}
