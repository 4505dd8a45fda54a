/*
 * The threads and processes of a recording, as of the record being handled: their names, their
 * mappings, and the CPU time that their context switches add up to. Every operation can be
 * repeated without harm, because a thread that starts while we attach may be reported twice.
 */
#pragma once

#include "record/cgroup_names.h"
#include "record/stacks/address_space.h"

struct process {
	struct address_space space;
	char *comm;
	uint32_t pid;
	uint32_t task_count;
	bool has_lost_leader;
	bool has_execed;
	uint64_t maps_read_ns; /* from /proc; 0 if never */
};

enum task_state {
	TASK_STATE_UNKNOWN,
	TASK_RUNNING,
	TASK_RUNNABLE,
	TASK_BLOCKED,
	TASK_OUT_OF_VIEW /* in a cgroup or on a CPU that is not recorded, so its time is not counted
			  */
};

struct task {
	struct process *process; /* NULL once it has exited */
	uint32_t slot;
	uint32_t subject; /* whose events sample it; see `struct stream` */
	bool is_announced;
	bool is_watched; /* its context switches are reported */
	enum task_state state;
	uint64_t state_since_ns;
	bool was_asleep; /* when we attached */
	int cpu;         /* of its latest context switch */
	uint64_t counted_until_ns;
	uint64_t unreported_cpu_ns;
	uint64_t unreported_runnable_ns;
	uint64_t known_since_ns;
	uint64_t exited_ns;
	struct map counts_seen; /* as the decoder's, for streams that count each thread */

	uint64_t serial;
	uint32_t pid;
	uint32_t tid;
	char *comm;
	char *process_comm;
	char *cgroup;
	uint64_t cgroup_id;      /* of its latest sample */
	uint64_t cgroup_read_ns; /* from /proc, where samples have no id */
};

static inline bool task_is_runnable(const struct task *task)
{
	return task->state == TASK_RUNNABLE ||
	       (task->state == TASK_STATE_UNKNOWN && !task->was_asleep);
}

static inline bool task_is_waiting(const struct task *task)
{
	return task->process && task->is_watched && task->tid && task->state != TASK_RUNNING &&
	       task->state != TASK_OUT_OF_VIEW &&
	       (task->state != TASK_STATE_UNKNOWN || task->was_asleep);
}

/* Zeroed, with the first three set, is empty. */
struct task_table {
	struct outbox *outbox;
	struct module_set *modules;
	bool is_live; /* /proc describes these tasks */

	bool counts_cpu_time;
	bool watches_children;
	bool has_events_of_tasks; /* and not of CPUs */
	bool has_lost_privileged;
	/* If set, is told before a task that has been off the CPU gets one. */
	void (*on_wait_end)(void *observer, struct task *task, uint64_t time_ns);
	void *wait_observer;
	uint64_t start_ns;     /* CPU time counts from here */
	uint64_t maps_lost_ns; /* maps that were read before this may be out of date */
	struct map by_tid;
	struct map processes;
	struct cgroup_names cgroup_names;
	u32_vector free_slots;
	uint32_t slot_count;
	uint64_t serial_count;
};

void tasks_deinit(struct task_table *tasks);

/* Learns of the task now, if this is the first that we hear of it. */
struct task *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns);

/* Adds a task that was there before the recording. */
struct task *tasks_attach(struct task_table *tasks, uint32_t pid, uint32_t tid, bool is_watched);

/* Reads from /proc the mappings that no record has reported. */
void tasks_read_maps(struct task_table *tasks, struct process *process);

void tasks_fork(struct task_table *tasks, const struct task *parent, uint32_t pid, uint32_t tid,
		uint64_t time_ns);
struct task *tasks_exec(struct task_table *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns);
void tasks_exit(struct task_table *tasks, struct task *task, uint64_t time_ns);

/* For the kernel's record of an exit, which it also writes for a program that gains privileges. */
void tasks_take_exit_record(struct task_table *tasks, struct task *task, uint64_t time_ns);
void tasks_rename(struct task_table *tasks, struct task *task, const char *comm, uint64_t time_ns);
void tasks_set_cgroup(struct task_table *tasks, struct task *task, const char *cgroup,
		      uint64_t time_ns);

/* The same from a sample's cgroup id. Where that is 0, /proc is asked now and then. */
void tasks_follow_cgroup(struct task_table *tasks, struct task *task, uint64_t id,
			 uint64_t time_ns);
void tasks_set_state(struct task_table *tasks, struct task *task, enum task_state state,
		     uint64_t time_ns);

/* The slot by which the write thread knows the task under its present name. */
uint32_t tasks_announce(struct task_table *tasks, struct task *task);

/* Sends the CPU time used up to `time_ns`, and forgets tasks that exited a while ago. */
void tasks_report(struct task_table *tasks, uint64_t time_ns);
