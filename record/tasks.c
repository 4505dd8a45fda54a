#include "record/tasks.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "record/procfs.h"

/* A task still runs for a moment after its exit record, and whole-system events see that. */
#define EXITED_TASK_LIFE_NS NS_PER_S
#define REPEATED_FORK_NS NS_PER_MS
#define CGROUP_REREAD_INTERVAL_NS (100 * NS_PER_MS)
#define UNKNOWN_COMM "[unknown]"

static void set_text(char **field, const char *text)
{
	char *copy = string_copy(text);

	free(*field);
	*field = copy;
}

uint32_t tasks_announce(struct task_table *tasks, struct task *task)
{
	if (task->is_announced)
		return task->slot;
	task->is_announced = true;
	outbox_thread(tasks->outbox, task->slot,
		      &(struct trace_thread){ task->serial, task->pid, task->tid, task->comm,
					      task->process_comm, task->cgroup });
	return task->slot;
}

static void count_time(const struct task_table *tasks, struct task *task, uint64_t time_ns)
{
	uint64_t since = MAX(task->counted_until_ns, tasks->start_ns);

	if (task->state == TASK_STATE_UNKNOWN || time_ns <= since)
		return;
	if (task->state == TASK_RUNNING)
		task->unreported_cpu_ns += time_ns - since;
	else if (task->state == TASK_RUNNABLE)
		task->unreported_runnable_ns += time_ns - since;
	task->counted_until_ns = time_ns;
}

void tasks_set_state(struct task_table *tasks, struct task *task, enum task_state state,
		     uint64_t time_ns)
{
	if (task->state == state || !task->process)
		return;
	/* A task that was running when we began has no record of having started to. */
	if (task->state == TASK_STATE_UNKNOWN && state != TASK_RUNNING)
		task->state = TASK_RUNNING;
	if (state == TASK_RUNNING && task->state != TASK_OUT_OF_VIEW && tasks->on_wait_end)
		tasks->on_wait_end(tasks->wait_observer, task, time_ns);
	count_time(tasks, task, time_ns);
	task->state = state;
	task->state_since_ns = time_ns;
	task->counted_until_ns = MAX(task->counted_until_ns, time_ns);
	task->is_watched = true;
}

static void report_usage(struct task_table *tasks, struct task *task, uint64_t time_ns)
{
	if (!tasks->counts_cpu_time || !task->is_watched)
		return;
	count_time(tasks, task, time_ns);
	if (task->unreported_cpu_ns < NS_PER_US && task->unreported_runnable_ns < NS_PER_US &&
	    task->is_announced)
		return;
	outbox_usage(tasks->outbox,
		     (struct trace_usage){ tasks_announce(tasks, task),
					   task->unreported_cpu_ns / NS_PER_US,
					   task->unreported_runnable_ns / NS_PER_US });
	task->unreported_cpu_ns %= NS_PER_US;
	task->unreported_runnable_ns %= NS_PER_US;
}

static void free_process(struct task_table *tasks, struct process *process)
{
	if (map_get_pointer(&tasks->processes, process->pid) == process)
		map_remove(&tasks->processes, process->pid);
	address_space_clear(&process->space, tasks->modules);
	free(process->comm);
	free(process);
}

static void leave_process(struct task_table *tasks, struct task *task)
{
	struct process *process = task->process;

	task->process = NULL;
	if (!process)
		return;
	process->has_lost_leader |= task->tid == task->pid;
	/* An imported recording may not have told us of every thread that keeps it alive. */
	if (!--process->task_count && (tasks->is_live || process->has_lost_leader ||
				       map_get_pointer(&tasks->processes, process->pid) != process))
		free_process(tasks, process);
}

static void free_task(struct task_table *tasks, struct task *task)
{
	leave_process(tasks, task);
	vector_push(&tasks->free_slots, task->slot);
	map_deinit(&task->counts_seen);
	free(task->comm);
	free(task->process_comm);
	free(task->cgroup);
	free(task);
}

void tasks_deinit(struct task_table *tasks)
{
	map_for_each (entry, &tasks->by_tid)
		free_task(tasks, map_pointer(entry->value));

	struct map left = tasks->processes;

	tasks->processes = (struct map){ 0 };
	map_for_each (entry, &left)
		free_process(tasks, map_pointer(entry->value));
	map_deinit(&left);
	map_deinit(&tasks->by_tid);
	cgroup_names_deinit(&tasks->cgroup_names);
	vector_deinit(&tasks->free_slots);
}

static struct process *add_process(struct task_table *tasks, uint32_t pid, const char *comm)
{
	struct process *earlier = map_get_pointer(&tasks->processes, pid);
	struct process *process = memory_new(struct process);

	if (earlier && !earlier->task_count)
		free_process(tasks, earlier);
	process->pid = process->space.pid = pid;
	process->comm = string_copy(comm);
	map_put_pointer(&tasks->processes, pid, process);
	return process;
}

static struct task *add_task(struct task_table *tasks, struct process *process, uint32_t tid,
			     const char *comm, uint64_t time_ns)
{
	struct task *earlier = map_get_pointer(&tasks->by_tid, tid);
	struct task *task = memory_new(struct task);

	*task = (struct task){
		.process = process,
		.slot = tasks->free_slots.count ? tasks->free_slots.items[--tasks->free_slots.count]
						: tasks->slot_count++,
		.state_since_ns = time_ns,
		.cpu = TRACE_CPU_UNKNOWN,
		.counted_until_ns = time_ns,
		.known_since_ns = time_ns,
		.serial = tasks->serial_count++,
		.pid = process->pid,
		.tid = tid,
		.comm = string_copy(comm),
		.process_comm = string_copy(process->comm),
		.cgroup = string_copy(""),
	};
	process->task_count++;
	if (earlier) {
		if (earlier->process)
			report_usage(tasks, earlier, earlier->counted_until_ns);
		free_task(tasks, earlier);
	}
	map_put_pointer(&tasks->by_tid, tid, task);
	return task;
}

static const char *find_comm(const struct task_table *tasks, uint32_t pid, uint32_t tid,
			     struct procfs_stat *stat)
{
	if (!tid)
		return "swapper";
	return tasks->is_live && procfs_read_stat(pid, tid, stat) ? stat->comm : UNKNOWN_COMM;
}

struct task *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct task *task = map_get_pointer(&tasks->by_tid, tid);
	struct procfs_stat stat;

	if (__builtin_expect(task && task->pid == pid, 1))
		return task;

	struct process *process = map_get_pointer(&tasks->processes, pid);

	if (!process)
		process = add_process(tasks, pid, find_comm(tasks, pid, pid, &stat));

	const char *comm = find_comm(tasks, pid, tid, &stat);

	task = add_task(tasks, process, tid, strcmp(comm, UNKNOWN_COMM) ? comm : process->comm,
			time_ns);
	tasks_follow_cgroup(tasks, task, 0, time_ns);
	return task;
}

struct task *tasks_attach(struct task_table *tasks, uint32_t pid, uint32_t tid, bool is_watched)
{
	struct task *task = tasks_get(tasks, pid, tid, clock_now_ns());
	struct procfs_stat stat;

	task->is_watched |= is_watched;
	task->state_since_ns = task->counted_until_ns = 0;
	task->was_asleep = tasks->on_wait_end && procfs_read_stat(pid, tid, &stat) &&
			   !strchr("RZX", stat.state);
	return task;
}

void tasks_read_maps(struct task_table *tasks, struct process *process)
{
	struct mapping_report mapping;
	char *rest;

	process->maps_read_ns = clock_now_ns();
	process->space.pid = procfs_live_thread(process->pid);

	AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/maps", process->space.pid);

	for (char *line = text ? strtok_r(text, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		if (procfs_parse_mapping(line, &mapping))
			address_space_map(&process->space, tasks->modules, &mapping);
	}
}

void tasks_fork(struct task_table *tasks, const struct task *parent, uint32_t pid, uint32_t tid,
		uint64_t time_ns)
{
	struct task *task = map_get_pointer(&tasks->by_tid, tid);
	struct process *process = map_get_pointer(&tasks->processes, pid);

	if (task == parent || (task && task->process && task->pid == pid &&
			       time_ns <= task->known_since_ns + REPEATED_FORK_NS))
		return;
	if (!process || pid == tid) {
		process = add_process(tasks, pid, parent->comm);
		if (parent->process) {
			address_space_copy(&process->space, tasks->modules,
					   &parent->process->space);
			process->maps_read_ns = parent->process->maps_read_ns;
		}
	}
	task = add_task(tasks, process, tid, parent->comm, time_ns);
	task->state = TASK_RUNNABLE;
	task->subject = parent->subject;
	task->is_watched = parent->is_watched && tasks->watches_children;
	set_text(&task->cgroup, parent->cgroup);
}

void tasks_exit(struct task_table *tasks, struct task *task, uint64_t time_ns)
{
	if (!task->process)
		return;
	if (task->is_watched)
		tasks_set_state(tasks, task, TASK_BLOCKED, time_ns);
	report_usage(tasks, task, time_ns);
	task->exited_ns = time_ns;
	leave_process(tasks, task);
}

/* The kernel takes a task's own events from it during such an exec, before anything is mapped. */
static bool has_gained_privileges(const struct task_table *tasks, const struct process *process)
{
	return process && process->has_execed && !process->space.sorted.count &&
	       process->maps_read_ns >= tasks->maps_lost_ns;
}

void tasks_take_exit_record(struct task_table *tasks, struct task *task, uint64_t time_ns)
{
	if (has_gained_privileges(tasks, task->process)) {
		if (!tasks->has_events_of_tasks)
			return;
		if (!tasks->has_lost_privileged) {
			log_error("warning: %s is not recorded: unless it died while starting, it "
				  "is setuid, setgid or unreadable, and only -a or -c sees such a "
				  "program and its children",
				  task->comm);
			outbox_fact(tasks->outbox, "hidden_program", "%s", task->comm);
		}
		tasks->has_lost_privileged = true;
		task->is_watched = false;
	}
	tasks_exit(tasks, task, time_ns);
}

/* The kernel has ended the other threads, and given the caller the main thread's id. */
static void take_over_process(struct task_table *tasks, struct task *task, uint64_t time_ns)
{
	if (task->state == TASK_STATE_UNKNOWN)
		task->state = TASK_RUNNING;
	map_for_each (entry, &tasks->by_tid) {
		struct task *other = map_pointer(entry->value);

		if (other->process == task->process && other != task) {
			task->is_watched |= other->is_watched;
			if (!*task->cgroup)
				set_text(&task->cgroup, other->cgroup);
			tasks_exit(tasks, other, time_ns);
		}
	}
}

struct task *tasks_exec(struct task_table *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct task *task = tasks_get(tasks, pid, tid, time_ns);

	if (!task->process) {
		struct process *process = map_get_pointer(&tasks->processes, pid);

		process = process ? process : add_process(tasks, pid, task->comm);
		task = add_task(tasks, process, pid, process->comm, time_ns);
	}
	if (task->process->task_count > 1)
		take_over_process(tasks, task, time_ns);
	task->process->has_lost_leader = false;
	task->process->has_execed = true;
	address_space_clear(&task->process->space, tasks->modules);
	task->process->space.pid = pid;
	task->process->maps_read_ns = MAX(time_ns, 1);
	return task;
}

/* What the task has used so far stays under its old name and cgroup, if the trace has those. */
static void change_identity(struct task_table *tasks, struct task *task, char **field,
			    const char *text, uint64_t time_ns)
{
	if (!strcmp(*field, text))
		return;
	if (task->is_announced)
		report_usage(tasks, task, time_ns);
	set_text(field, text);
	task->is_announced = false;
}

void tasks_rename(struct task_table *tasks, struct task *task, const char *comm, uint64_t time_ns)
{
	change_identity(tasks, task, &task->comm, comm, time_ns);
	if (task->tid == task->pid && task->process)
		set_text(&task->process->comm, comm);
	if (task->process)
		change_identity(tasks, task, &task->process_comm, task->process->comm, time_ns);
}

void tasks_set_cgroup(struct task_table *tasks, struct task *task, const char *cgroup,
		      uint64_t time_ns)
{
	change_identity(tasks, task, &task->cgroup, cgroup, time_ns);
}

void tasks_follow_cgroup(struct task_table *tasks, struct task *task, uint64_t id, uint64_t time_ns)
{
	if (id && id != task->cgroup_id) {
		task->cgroup_id = id;
		tasks_set_cgroup(tasks, task, cgroup_names_get(&tasks->cgroup_names, id, task->tid),
				 time_ns);
	} else if (!id && tasks->is_live &&
		   time_ns >= task->cgroup_read_ns + CGROUP_REREAD_INTERVAL_NS) {
		AUTO_FREE char *path = cgroup_of_thread(task->tid);

		task->cgroup_read_ns = time_ns;
		if (path)
			tasks_set_cgroup(tasks, task, path, time_ns);
	}
}

void tasks_report(struct task_table *tasks, uint64_t time_ns)
{
	AUTO_VECTOR u32_vector gone = { 0 };
	bool has_room = !queue_is_full(tasks->outbox->queue);

	map_for_each (entry, &tasks->by_tid) {
		struct task *task = map_pointer(entry->value);

		if (task->process && has_room)
			report_usage(tasks, task, time_ns);
		else if (!task->process && task->exited_ns + EXITED_TASK_LIFE_NS < time_ns)
			vector_push(&gone, task->tid);
	}
	vector_for_each (tid, &gone) {
		free_task(tasks, map_get_pointer(&tasks->by_tid, *tid));
		map_remove(&tasks->by_tid, *tid);
	}
}
