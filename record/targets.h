/* What is recorded: the options that choose it, and the tasks that they come to. */
#pragma once

#include "common/cli.h"
#include "record/cgroups.h"

enum target_kind {
	TARGET_NONE,
	TARGET_COMMAND,
	TARGET_THREADS,
	TARGET_PROCESSES, /* -p, or --busiest */
	TARGET_CGROUPS,
	TARGET_CPUS,
	TARGET_SYSTEM
};

struct targets {
	/* From the command line. */
	u32_vector tids;
	string_vector process_words; /* ids, ranges and names */
	string_vector cgroup_words;
	u32_vector cpus; /* empty unless the kind is TARGET_CPUS */
	uint64_t busiest_count;
	bool wants_system;

	/* From targets_resolve. */
	enum target_kind kind;
	u32_vector pids; /* of the processes; with -t, those that the threads are in */
	struct cgroup_tree cgroup_tree;
	cgroup_list cgroups; /* each that was named, once; one may be within another */
	char *description;
};

extern const struct cli_option target_options[];

/* Settles `kind`. `command` is the one on the command line, or NULL. */
bool targets_choose(struct targets *targets, const char *command, struct error *error);

/* Finds the tasks. `command_pid` is that of the launched command, which has not executed yet. */
bool targets_resolve(struct targets *targets, uint32_t command_pid, struct error *error);
void targets_deinit(struct targets *targets);

/* Whether events should be inherited by the threads and processes that targets start. */
bool targets_include_children(const struct targets *targets);

/* Whether events are opened on CPUs, for whichever tasks run there, and not on threads. */
bool targets_are_cpu_wide(const struct targets *targets);

/* Whether what runs on this CPU, or in the cgroup at `path`, can be a target. */
bool targets_cover_cpu(const struct targets *targets, uint32_t cpu);
bool targets_cover_cgroup(const struct targets *targets, const char *path);

/* Whether the threads or processes have all exited, or the cgroups have all been removed. */
bool targets_have_exited(const struct targets *targets);

struct subject {
	uint32_t pid;
	uint32_t tid;
	bool is_bystander; /* with -t, another thread of a target's process */
};

typedef bool subject_visitor(void *context, const struct subject *subject, struct error *error);

/* Visits each thread once, and looks again until no thread has started in the meantime. */
bool targets_for_each_thread(const struct targets *targets, subject_visitor *visit, void *context,
			     struct error *error);
