#include "rate_pmu.h"

#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

struct fixed_file {
	struct device_attribute attribute;
	char name[24];
	char line[32];
};

struct folder {
	struct attribute_group group;
	struct attribute *attributes[RATE_PMU_MAX_FILES + 1];
	struct fixed_file files[RATE_PMU_MAX_FILES];
	unsigned int count;
};

struct rate_pmu {
	struct pmu pmu;
	char name[32];
	rate_planner *planner;
	const void *unit;
	unsigned long __percpu *busy_counters;
	struct folder folders[RATE_FOLDER_COUNT];
	const struct attribute_group *groups[RATE_FOLDER_COUNT + 1];
	struct list_head node;
};

static LIST_HEAD(registered_pmus);

static struct rate_pmu *pmu_of(const struct perf_event *event)
{
	return container_of(event->pmu, struct rate_pmu, pmu);
}

static struct rate_plan *plan_of(const struct perf_event *event)
{
	return event->pmu_private;
}

/*
 * Takes the highest free counter that fits. Unlike Intel's driver this never moves an event that
 * is already placed, which only matters where constrained and unconstrained events are mixed.
 */
static int claim_counter(const struct rate_plan *plan, unsigned long *busy)
{
	unsigned long free = plan->counters & ~*busy;

	if (!free)
		return -EAGAIN;
	*busy |= BIT(__fls(free));
	return (int)__fls(free);
}

static bool member_fits(const struct perf_event *member, const struct pmu *pmu, unsigned long *busy)
{
	if (member->pmu != pmu)
		return member->event_caps & PERF_EV_CAP_SOFTWARE;
	return claim_counter(plan_of(member), busy) >= 0;
}

/* A group that could never be on the counters all at once is refused when it is opened. */
static bool group_fits(struct perf_event *event, const struct rate_plan *plan)
{
	struct perf_event *leader = event->group_leader;
	struct perf_event *sibling;
	unsigned long busy = 0;

	if (leader != event) {
		if (!member_fits(leader, event->pmu, &busy))
			return false;
		for_each_sibling_event(sibling, leader)
		{
			if (!member_fits(sibling, event->pmu, &busy))
				return false;
		}
	}
	return claim_counter(plan, &busy) >= 0;
}

static void event_destroy(struct perf_event *event)
{
	kfree(plan_of(event));
}

static int event_init(struct perf_event *event)
{
	struct rate_pmu *pmu = pmu_of(event);
	struct rate_plan plan;
	int error;

	if (event->attr.type != pmu->pmu.type)
		return -ENOENT;
	error = pmu->planner(event, pmu->unit, &plan);
	if (error)
		return error;
	if (!group_fits(event, &plan))
		return -EINVAL;
	event->pmu_private = kmemdup(&plan, sizeof(plan), GFP_KERNEL);
	if (!event->pmu_private)
		return -ENOMEM;
	event->destroy = event_destroy;
	event->cpu = plan.cpu;
	return 0;
}

/* local_clock() is also the clock of perf's enabled and running times. */
static u64 counter_value(const struct perf_event *event)
{
	return mul_u64_u64_div_u64(local_clock(), plan_of(event)->per_second, NSEC_PER_SEC);
}

static void event_read(struct perf_event *event)
{
	u64 value = counter_value(event);

	if (!(event->hw.state & PERF_HES_STOPPED))
		local64_add(value - local64_xchg(&event->hw.prev_count, value), &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, counter_value(event));
	event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int event_add(struct perf_event *event, int flags)
{
	int counter = claim_counter(plan_of(event), this_cpu_ptr(pmu_of(event)->busy_counters));

	if (counter < 0)
		return counter;
	event->hw.idx = counter;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		event_start(event, flags);
	return 0;
}

static void event_del(struct perf_event *event, int flags)
{
	event_stop(event, flags);
	*this_cpu_ptr(pmu_of(event)->busy_counters) &= ~BIT(event->hw.idx);
}

struct rate_pmu *rate_pmu_create(const char *name, rate_planner *planner, const void *unit)
{
	struct rate_pmu *pmu = kzalloc(sizeof(*pmu), GFP_KERNEL);

	if (!pmu)
		return NULL;
	pmu->busy_counters = alloc_percpu(unsigned long);
	if (!pmu->busy_counters) {
		kfree(pmu);
		return NULL;
	}
	strscpy(pmu->name, name, sizeof(pmu->name));
	pmu->planner = planner;
	pmu->unit = unit;
	pmu->folders[RATE_FOLDER_FORMAT].group.name = "format";
	pmu->folders[RATE_FOLDER_EVENTS].group.name = "events";
	pmu->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = pmu->groups,
		.task_ctx_nr = perf_invalid_context,
		.capabilities = PERF_PMU_CAP_NO_EXCLUDE,
		.event_init = event_init,
		.add = event_add,
		.del = event_del,
		.start = event_start,
		.stop = event_stop,
		.read = event_read,
	};
	return pmu;
}

static void rate_pmu_free(struct rate_pmu *pmu)
{
	free_percpu(pmu->busy_counters);
	kfree(pmu);
}

static ssize_t show_line(struct device *device, struct device_attribute *attribute, char *page)
{
	struct fixed_file *file = container_of(attribute, struct fixed_file, attribute);

	return sysfs_emit(page, "%s\n", file->line);
}

void rate_pmu_add_file(struct rate_pmu *pmu, enum rate_folder which, const char *name,
		       const char *format, ...)
{
	struct folder *folder;
	struct fixed_file *file;
	va_list arguments;

	if (!pmu || WARN_ON(pmu->folders[which].count == RATE_PMU_MAX_FILES))
		return;
	folder = &pmu->folders[which];
	file = &folder->files[folder->count];
	folder->attributes[folder->count++] = &file->attribute.attr;

	strscpy(file->name, name, sizeof(file->name));
	va_start(arguments, format);
	vsnprintf(file->line, sizeof(file->line), format, arguments);
	va_end(arguments);
	sysfs_attr_init(&file->attribute.attr);
	file->attribute.attr.name = file->name;
	file->attribute.attr.mode = 0444;
	file->attribute.show = show_line;
}

int rate_pmu_register(struct rate_pmu *pmu)
{
	unsigned int group_count = 0;
	int error;

	if (!pmu)
		return -ENOMEM;
	for (int i = 0; i < RATE_FOLDER_COUNT; i++) {
		struct folder *folder = &pmu->folders[i];

		folder->group.attrs = folder->attributes;
		if (folder->count)
			pmu->groups[group_count++] = &folder->group;
	}
	error = perf_pmu_register(&pmu->pmu, pmu->name, -1);
	if (error)
		rate_pmu_free(pmu);
	else
		list_add(&pmu->node, &registered_pmus);
	return error;
}

void rate_pmu_destroy_all(void)
{
	struct rate_pmu *pmu, *next;

	list_for_each_entry_safe(pmu, next, &registered_pmus, node)
	{
		list_del(&pmu->node);
		perf_pmu_unregister(&pmu->pmu);
		rate_pmu_free(pmu);
	}
}
