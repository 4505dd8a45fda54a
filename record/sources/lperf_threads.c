#include "record/sources/lperf_threads.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/parse.h"
#include "record/procfs.h"
#include "record/sources/lperf_device.h"

/* Only this notices a library that has taken another's place. */
#define MAPS_INTERVAL_NS NS_PER_S

struct lperf_thread *lperf_threads_find(const struct lperf_threads *threads, uint32_t tid)
{
	vector_for_each (thread, &threads->sampled) {
		if (thread->task->tid == tid)
			return thread;
	}
	return NULL;
}

static bool read_live_stat(uint32_t pid, uint32_t tid, struct procfs_stat *stat)
{
	return procfs_read_stat(pid, tid, stat) && !strchr("ZX", stat->state);
}

/* 0 if unknown. */
static uint64_t program_of(uint32_t tid)
{
	AUTO_FREE char *link = string_format("/proc/%" PRIu32 "/exe", tid);
	struct stat status;

	return stat(link, &status) ? 0 : status.st_ino;
}

static void leave_out(struct lperf_threads *threads, uint32_t tid)
{
	if ((*map_slot(&threads->left_out, tid))++ || !threads->tasks->start_ns)
		return;
	if (threads->left_out.count == 1)
		log_error("warning: lperf samples at most %d threads at once, so thread %" PRIu32
			  " and later ones are left out while there is no room",
			  LPERF_MAX_THREADS, tid);
	outbox_fact(threads->tasks->outbox, "threads_left_out", "%zu", threads->left_out.count);
}

static void add_thread(struct lperf_threads *threads, uint32_t pid, uint32_t tid)
{
	struct procfs_stat stat;

	if (lperf_threads_find(threads, tid) || !read_live_stat(pid, tid, &stat))
		return;
	if (threads->sampled.count == LPERF_MAX_THREADS)
		return leave_out(threads, tid);

	struct task *task = tasks_attach(threads->tasks, pid, tid, true);

	/* Its id was that of a thread that has exited, which the table remembers for a while. */
	if (!task->process)
		return;
	/* A task in this state adds up no CPU time of its own accord. */
	task->state = TASK_BLOCKED;
	vector_push(&threads->sampled, { task, threads->tasks->start_ns ? 0 : stat.cpu_ns,
					 program_of(tid), TRACE_CPU_UNKNOWN });
}

/* Children from before the recording are no targets. */
static void add_children(struct lperf_threads *threads, uint32_t pid, uint32_t tid)
{
	AUTO_FREE char *list =
		file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/children", pid, tid);

	for (char *next = list; next;) {
		uint32_t child = (uint32_t)strtoul(next, &next, 10);

		if (!child)
			return;
		if (!(*map_slot(&threads->known_children, child))++ && threads->tasks->start_ns)
			vector_push(&threads->pids, child);
	}
}

/* Returns whether the process still exists. */
static bool add_threads_of(struct lperf_threads *threads, uint32_t pid)
{
	bool takes_all = targets_include_children(threads->targets);
	AUTO_VECTOR u32_vector tids = { 0 };

	procfs_list_threads(pid, &tids);
	vector_for_each (tid, &tids) {
		if (takes_all)
			add_children(threads, pid, *tid);
		if (takes_all || id_list_has(&threads->targets->tids, *tid))
			add_thread(threads, pid, *tid);
	}
	return tids.count;
}

bool lperf_threads_add_new(struct lperf_threads *threads)
{
	size_t before = threads->sampled.count;

	for (size_t i = 0; i < threads->pids.count;) {
		if (add_threads_of(threads, threads->pids.items[i])) {
			i++;
			continue;
		}
		map_remove(&threads->known_children, threads->pids.items[i]);
		vector_splice(&threads->pids, i, 1, 0);
	}
	return threads->sampled.count > before;
}

bool lperf_threads_init(struct lperf_threads *threads, struct error *error)
{
	vector_for_each (pid, &threads->targets->pids)
		vector_push(&threads->pids, *pid);
	threads->tasks->counts_cpu_time = true;
	lperf_threads_add_new(threads);
	if (threads->left_out.count)
		return error_set(
			error,
			"that is %zu threads, and lperf samples at most %d; choose some with "
			"-t TID,...",
			threads->sampled.count + threads->left_out.count, LPERF_MAX_THREADS);
	if (targets_include_children(threads->targets) &&
	    access("/proc/thread-self/children", F_OK))
		log_note(
			"this kernel does not list a process's children, so they are not recorded");
	return threads->sampled.count || error_set(error, "it has exited");
}

void lperf_threads_deinit(struct lperf_threads *threads)
{
	vector_deinit(&threads->sampled);
	vector_deinit(&threads->pids);
	map_deinit(&threads->known_children);
	map_deinit(&threads->left_out);
}

static void refresh(struct task_table *tasks, struct lperf_thread *thread, uint64_t time_ns)
{
	struct task *task = thread->task;
	uint64_t program = program_of(task->tid);
	struct procfs_stat stat;

	thread->has_exited = !procfs_read_stat(task->pid, task->tid, &stat);
	if (thread->has_exited)
		return;
	task->unreported_cpu_ns += stat.cpu_ns - MIN(stat.cpu_ns, thread->cpu_ns);
	thread->cpu_ns = stat.cpu_ns;
	thread->cpu = stat.last_cpu;
	thread->has_exited = strchr("ZX", stat.state);
	tasks_rename(tasks, task, stat.comm, time_ns);
	if (program && program != thread->program) {
		thread->program = program;
		/* Not tasks_exec: by now, other threads may be the new program's. */
		address_space_clear(&task->process->space, tasks->modules);
		task->process->maps_read_ns = 0;
	}
	if (task->process->maps_read_ns + MAPS_INTERVAL_NS < time_ns)
		tasks_read_maps(tasks, task->process);
}

void lperf_threads_refresh(struct lperf_threads *threads, uint64_t time_ns)
{
	vector_for_each (thread, &threads->sampled)
		refresh(threads->tasks, thread, time_ns);
}

void lperf_threads_drop_exited(struct lperf_threads *threads, uint64_t time_ns)
{
	for (size_t i = threads->sampled.count; i--;) {
		if (!threads->sampled.items[i].has_exited)
			continue;
		tasks_exit(threads->tasks, threads->sampled.items[i].task, time_ns);
		vector_splice(&threads->sampled, i, 1, 0);
	}
}
