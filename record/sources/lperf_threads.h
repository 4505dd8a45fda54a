/*
 * lperf reports nothing but samples. So the threads that it samples are watched in /proc: their
 * starts and exits, names, mappings, CPUs and CPU time.
 */
#pragma once

#include "record/targets.h"
#include "record/tasks.h"

struct lperf_thread {
	struct task *task;
	uint64_t cpu_ns;  /* as last read */
	uint64_t program; /* the inode of its executable */
	int cpu;
	bool has_exited;
};

/* Zeroed, with the first two set, is empty. */
struct lperf_threads {
	const struct targets *targets;
	struct task_table *tasks;

	VECTOR(struct lperf_thread) sampled; /* at most LPERF_MAX_THREADS */
	u32_vector pids;
	struct map known_children;
	struct map left_out; /* threads that there was no room for */
};

/* Finds the targets' threads. Fails if there are none, or too many. */
bool lperf_threads_init(struct lperf_threads *threads, struct error *error);
void lperf_threads_deinit(struct lperf_threads *threads);

/* Looks for new threads and children. Returns whether `sampled` has gained any. */
bool lperf_threads_add_new(struct lperf_threads *threads);

/* A thread that has exited stays, for its last samples, until it is dropped. */
void lperf_threads_refresh(struct lperf_threads *threads, uint64_t time_ns);
void lperf_threads_drop_exited(struct lperf_threads *threads, uint64_t time_ns);

struct lperf_thread *lperf_threads_find(const struct lperf_threads *threads, uint32_t tid);
