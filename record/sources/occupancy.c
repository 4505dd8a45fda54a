#include "record/sources/occupancy.h"

#include "common/clock.h"

/* A sample can still catch a task just after the record of its switch out. */
#define SWITCH_NS (100 * NS_PER_US)
#define SILENCE_NS (5 * NS_PER_MS)
#define LONG_RUNNABLE_NS (50 * NS_PER_MS)

static void vacate(struct occupancy *occupancy, struct occupant *occupant)
{
	struct task *task = map_get_pointer(&occupancy->tasks->by_tid, occupant->tid);

	if (occupant->tid && task && task->state == TASK_RUNNING)
		tasks_set_state(occupancy->tasks, task, TASK_OUT_OF_VIEW, occupant->seen_ns);
	occupant->tid = 0;
}

void occupancy_vacate(struct occupancy *occupancy, uint32_t cpu)
{
	if (cpu < occupancy->cpus.count)
		vacate(occupancy, &occupancy->cpus.items[cpu]);
}

/* It may have joined the target cgroups since we first heard of it. */
static void update_cgroup(struct occupancy *occupancy, struct task *task, uint64_t time_ns)
{
	AUTO_FREE char *path = cgroup_of_thread(task->tid);

	if (path)
		tasks_set_cgroup(occupancy->tasks, task, path, time_ns);
}

static void move_in(struct occupancy *occupancy, struct occupant *seat, struct task *task,
		    uint64_t time_ns, bool is_switch_in)
{
	/* Targets that were there at the start have no earlier state, and may have run all along.
	 */
	bool has_run_all_along =
		!is_switch_in && task->state == TASK_STATE_UNKNOWN && !task->state_since_ns;
	bool is_newcomer =
		!task->is_watched && !targets_cover_cgroup(occupancy->targets, task->cgroup);

	vacate(occupancy, seat);
	for (size_t cpu = 0; task->state == TASK_RUNNING && cpu < occupancy->cpus.count; cpu++) {
		if (occupancy->cpus.items[cpu].tid == task->tid)
			vacate(occupancy, &occupancy->cpus.items[cpu]);
	}
	if (is_newcomer)
		update_cgroup(occupancy, task, time_ns);
	/* Then it has not been waiting since we last heard of it, as its state would have it. */
	if (is_newcomer || !is_switch_in || occupancy->targets->kind == TARGET_CPUS)
		task->state = TASK_OUT_OF_VIEW;
	tasks_set_state(occupancy->tasks, task, TASK_RUNNING, has_run_all_along ? 0 : time_ns);
	seat->tid = task->tid;
}

static bool has_just_switched_out(const struct task *task, uint64_t time_ns)
{
	return task->is_watched && task->state != TASK_RUNNING &&
	       time_ns < task->state_since_ns + SWITCH_NS;
}

bool occupancy_observe(void *context, const struct perf_event_header *record, struct stream *stream)
{
	struct occupancy *occupancy = context;
	bool is_switch = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	bool is_switch_out = is_switch && (record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	struct perf_sample origin;

	if ((!is_switch && record->type != PERF_RECORD_SAMPLE) || !stream ||
	    !record_parse_origin(&stream->layout, record, &origin) || origin.cpu < 0 ||
	    !record_is_of_one_task(&origin))
		return false;
	vector_extend(&occupancy->cpus, (size_t)origin.cpu + 1);

	struct occupant *seat = &occupancy->cpus.items[origin.cpu];

	if (seat->tid != origin.tid) {
		struct task *task =
			tasks_get(occupancy->tasks, origin.pid, origin.tid, origin.time_ns);

		if (!is_switch && has_just_switched_out(task, origin.time_ns))
			return false;
		move_in(occupancy, seat, task, origin.time_ns, is_switch && !is_switch_out);
	}
	seat->seen_ns = origin.time_ns;
	if (!is_switch_out)
		return false;
	if (occupancy->targets->kind != TARGET_CPUS) {
		seat->tid = 0;
		return false;
	}
	/* It may run next on a CPU that is not recorded. */
	vacate(occupancy, seat);
	return true;
}

static bool has_left(const struct occupancy *occupancy, uint32_t tid)
{
	AUTO_FREE char *path = cgroup_of_thread(tid);

	return !path || !targets_cover_cgroup(occupancy->targets, path);
}

void occupancy_find_leavers(struct occupancy *occupancy, uint64_t time_ns)
{
	vector_for_each (occupant, &occupancy->cpus) {
		if (occupant->tid && occupant->seen_ns + SILENCE_NS < time_ns &&
		    has_left(occupancy, occupant->tid))
			vacate(occupancy, occupant);
	}
	if (time_ns < occupancy->searched_ns + LONG_RUNNABLE_NS)
		return;
	occupancy->searched_ns = time_ns;
	map_for_each (entry, &occupancy->tasks->by_tid) {
		struct task *task = map_pointer(entry->value);

		if (task->is_watched && task->state == TASK_RUNNABLE &&
		    task->state_since_ns + LONG_RUNNABLE_NS < time_ns &&
		    has_left(occupancy, task->tid))
			tasks_set_state(occupancy->tasks, task, TASK_OUT_OF_VIEW,
					task->state_since_ns);
	}
}

void occupancy_deinit(struct occupancy *occupancy)
{
	vector_deinit(&occupancy->cpus);
}
