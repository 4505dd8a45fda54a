#include "record/waits.h"

#include <sys/param.h>

#include "common/clock.h"
#include "record/stacks/location.h"
#include "record/stacks/sleeper.h"

/* A killed recorder loses no more of a wait than this and the time between two reports. */
#define LONG_WAIT_NS (400 * NS_PER_MS)
#define SLEEPERS_PER_REPORT 256
#define LENGTH_CLASSES 32

enum wait_kind {
	WAIT_BLOCKED,
	WAIT_RUNNABLE,
	WAIT_KINDS
};

struct kept_stack {
	u64_vector locations; /* empty if there is none */
	enum stack_end end;
	uint64_t retired_count; /* of the module set, when it was taken */
};

struct task_waits {
	uint64_t serial;
	struct kept_stack current;
	uint64_t taken_ns;
	bool has_tried_sleeper;
	struct kept_stack *earlier; /* by kind and length */
};

struct waits {
	struct collector *collector;
	bool takes_stacks;
	uint8_t events[WAIT_KINDS][2];   /* of a wait's last part, and of its earlier ones */
	VECTOR(struct task_waits) tasks; /* by slot */
};

static void task_waits_deinit(struct task_waits *own)
{
	for (size_t i = 0; own->earlier && i < (size_t)WAIT_KINDS * LENGTH_CLASSES; i++)
		vector_deinit(&own->earlier[i].locations);
	free(own->earlier);
	vector_deinit(&own->current.locations);
}

static struct task_waits *waits_of(struct waits *waits, const struct task *task)
{
	vector_extend(&waits->tasks, task->slot + 1);

	struct task_waits *own = &waits->tasks.items[task->slot];

	if (own->serial != task->serial + 1) {
		task_waits_deinit(own);
		*own = (struct task_waits){ .serial = task->serial + 1 };
	}
	return own;
}

static void copy_locations(u64_vector *to, const u64_vector *from)
{
	vector_splice(to, 0, to->count, from->count);
	if (from->count)
		memcpy(to->items, from->items, from->count * sizeof(*from->items));
}

static void keep(struct waits *waits, struct task_waits *own, enum stack_end end, uint64_t time_ns)
{
	copy_locations(&own->current.locations, &waits->collector->locations);
	own->current.end = end;
	own->current.retired_count = waits->collector->modules.retired_count;
	own->taken_ns = time_ns;
}

void waits_take_stack(struct waits *waits, struct task *task, const struct perf_sample *sample)
{
	tasks_follow_cgroup(&waits->collector->tasks, task, sample->cgroup_id, sample->time_ns);
	keep(waits, waits_of(waits, task), collector_unwind(waits->collector, task, sample),
	     sample->time_ns);
}

/* A library that was unloaded in the meantime has given up its slot. */
static void drop_retired(const struct module_set *modules, struct kept_stack *stack)
{
	if (stack->retired_count == modules->retired_count)
		return;
	vector_for_each (location, &stack->locations) {
		uint32_t slot = location_slot(*location);

		if (slot < modules->retired_at.count &&
		    modules->retired_at.items[slot] > stack->retired_count)
			*location = LOCATION_UNKNOWN;
	}
	stack->retired_count = modules->retired_count;
}

static struct kept_stack *earlier_like(struct task_waits *own, enum wait_kind kind,
				       uint64_t length_us)
{
	if (!own->earlier)
		own->earlier =
			memory_zeroed((size_t)WAIT_KINDS * LENGTH_CLASSES, sizeof(*own->earlier));
	return &own->earlier[kind * LENGTH_CLASSES +
			     MIN(63 - __builtin_clzll(length_us | 1), LENGTH_CLASSES - 1)];
}

/* Leaves the wait's stack in the collector. */
static enum stack_end find_stack(struct waits *waits, struct task_waits *own, enum wait_kind kind,
				 uint64_t length_us, bool is_over)
{
	struct kept_stack *stack = &own->current;
	enum stack_end end = stack->end;

	if (!stack->locations.count) {
		stack = own->earlier && is_over ? earlier_like(own, kind, length_us) : stack;
		end = stack->locations.count ? STACK_END_ESTIMATED : STACK_END_NO_STACK;
	}
	drop_retired(&waits->collector->modules, stack);
	copy_locations(&waits->collector->locations, &stack->locations);
	if (is_over && own->current.locations.count && !stack_end_is_incomplete(end)) {
		struct kept_stack *earlier = earlier_like(own, kind, length_us);
		struct kept_stack replaced = *earlier;

		*earlier = own->current;
		own->current = replaced;
	}
	return end;
}

static void record_wait(struct waits *waits, struct task *task, uint64_t time_ns, bool is_over)
{
	struct collector *collector = waits->collector;
	struct task_waits *own = waits_of(waits, task);
	enum wait_kind kind = task_is_runnable(task) ? WAIT_RUNNABLE : WAIT_BLOCKED;
	uint64_t since_ns = MAX(task->state_since_ns, collector->tasks.start_ns);
	/* Rounding both ends, and not the length, keeps a sum of many short waits true. */
	uint64_t length_us = time_ns / NS_PER_US - MIN(since_ns, time_ns) / NS_PER_US;

	/* The thread was read after this wait had ended, in a later one. */
	if (is_over && own->taken_ns > time_ns)
		own->current.locations.count = 0;
	if (time_ns > since_ns && outbox_has_room_for(&collector->outbox, TRACE_GAP_LOST_SAMPLES)) {
		enum stack_end end = find_stack(waits, own, kind, length_us, is_over);

		collector_send(collector, task, time_ns, task->cpu, waits->events[kind][!is_over],
			       length_us, end);
	}
	if (is_over) {
		own->current.locations.count = 0;
		own->has_tried_sleeper = false;
	}
}

static void on_wait_end(void *waits, struct task *task, uint64_t time_ns)
{
	record_wait(waits, task, time_ns, true);
}

static bool read_sleeper(struct waits *waits, struct task *task)
{
	struct task_waits *own = waits_of(waits, task);
	enum stack_end end;

	if (!waits->takes_stacks || own->current.locations.count || own->has_tried_sleeper ||
	    task_is_runnable(task))
		return false;
	own->has_tried_sleeper = true;
	if (sleeper_unwind(waits->collector, task, &end))
		keep(waits, own, end, clock_now_ns());
	return true;
}

void waits_report_open(struct waits *waits, uint64_t time_ns, bool wants_all)
{
	struct task_table *tasks = &waits->collector->tasks;
	size_t read_count = 0;

	map_for_each (entry, &tasks->by_tid) {
		struct task *task = map_pointer(entry->value);

		if (!task_is_waiting(task))
			continue;
		if (read_count < SLEEPERS_PER_REPORT || wants_all)
			read_count += read_sleeper(waits, task);

		const struct task_waits *own = waits_of(waits, task);
		bool awaits_stack = waits->takes_stacks && !own->current.locations.count &&
				    !own->has_tried_sleeper && !task_is_runnable(task);
		uint64_t since_ns = MAX(task->state_since_ns, tasks->start_ns);

		if (wants_all || (!awaits_stack && time_ns >= since_ns + LONG_WAIT_NS)) {
			record_wait(waits, task, time_ns, false);
			task->state_since_ns = MAX(since_ns, time_ns);
		}
	}
}

struct waits *waits_create(struct collector *collector, bool takes_stacks)
{
	static const struct trace_event events[WAIT_KINDS][2] = {
		{ { "blocked", TRACE_EVENT_BLOCKED },
		  { "still-blocked", TRACE_EVENT_BLOCKED, .is_secondary = true } },
		{ { "runnable", TRACE_EVENT_RUNNABLE },
		  { "still-runnable", TRACE_EVENT_RUNNABLE, .is_secondary = true } },
	};
	struct waits *waits = memory_new(struct waits);

	waits->collector = collector;
	waits->takes_stacks = takes_stacks;
	for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
		waits->events[kind][0] = outbox_event(&collector->outbox, &events[kind][0]);
		waits->events[kind][1] = outbox_event(&collector->outbox, &events[kind][1]);
	}
	collector->tasks.on_wait_end = on_wait_end;
	collector->tasks.wait_observer = waits;
	return waits;
}

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	vector_for_each (own, &waits->tasks)
		task_waits_deinit(own);
	vector_deinit(&waits->tasks);
	free(waits);
}
