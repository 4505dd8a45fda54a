#include "record/counters/counter_set.h"

#include <errno.h>
#include <sys/param.h>

#include "common/parse.h"
#include "record/perf_open.h"
#include "record/procfs.h"

static bool is_wanted(const struct event_spec *spec, struct counter_place place)
{
	return spec->is_uncore == place.is_uncore &&
	       (place.cpu < 0 || !spec->cpus.count ||
		id_list_has(&spec->cpus, (uint32_t)place.cpu));
}

static bool share_a_pmu(const struct event_spec *a, const struct event_spec *b)
{
	return !a->cpus.count || !b->cpus.count ||
	       (*a->cpus.items == *b->cpus.items && (!a->is_uncore || a->type == b->type));
}

/* Among the counters from number `first` on, which are those of one place. */
static int find_leader(const struct counter_set *set, size_t first, const struct event_spec *spec)
{
	for (size_t i = first; spec->group && i < set->counters.count; i++) {
		const struct counter *other = &set->counters.items[i];

		if (other->spec->group == spec->group && share_a_pmu(other->spec, spec))
			return other->fd;
	}
	return -1;
}

static int open_counter(struct perf_event_attr *attr, struct counter_place place, int leader)
{
	attr->inherit = place.inherits;
	attr->disabled = attr->enable_on_exec = place.waits_for_exec && leader < 0;
	return perf_open(attr, place.pid, place.cpu, leader,
			 place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

static bool add_counter(struct counter_set *set, const struct count_plan *plan, size_t first,
			struct counter counter, struct counter_place place, struct error *error)
{
	struct perf_event_attr attr = count_plan_attr(plan, counter.spec);
	int leader = find_leader(set, first, counter.spec);

	counter.fd = open_counter(&attr, place, leader);
	/* The group is more than the hardware can count at once. */
	if (counter.fd < 0 && leader >= 0 && (errno == EINVAL || errno == ENOSPC))
		counter.fd = open_counter(&attr, place, -1);
	if (counter.fd < 0)
		return errno == ESRCH ||
		       (place.is_cgroup ? perf_explain_cgroup(&attr, error)
					: perf_explain(&attr, place.pid, error)) ||
		       error_wrap(error, "%s", counter.spec->name);
	counter.continues_last = place.cpu < 0 && set->counters.count > first &&
				 vector_last(&set->counters).event == counter.event;
	vector_push(&set->counters, counter);
	return true;
}

bool counter_set_add(struct counter_set *set, const struct count_plan *plan,
		     struct counter_place place, struct error *error)
{
	size_t first = set->counters.count;

	vector_for_each (event, &plan->events) {
		for (size_t i = 0; !event->refusal && i < event->spec_count; i++) {
			struct counter counter = { .event = (uint32_t)(event - plan->events.items),
						   .spec = &event->specs[i] };

			if (is_wanted(counter.spec, place) &&
			    !add_counter(set, plan, first, counter, place, error))
				return false;
		}
	}
	return true;
}

/* Threads are listed only once: one that a second look found might have inherited counters. */
bool counter_set_add_threads(struct counter_set *set, const struct count_plan *plan, uint32_t pid,
			     bool waits_for_exec, struct error *error)
{
	AUTO_VECTOR u32_vector tids = { 0 };

	procfs_list_threads(pid, &tids);
	vector_for_each (tid, &tids) {
		struct counter_place place = { (int)*tid, -1, .inherits = true,
					       .waits_for_exec = waits_for_exec };

		if (!counter_set_add(set, plan, place, error))
			return false;
	}
	return true;
}

bool counter_set_add_uncore(struct counter_set *set, const struct count_plan *plan,
			    struct error *error)
{
	uint32_t cpu_count = 0;

	vector_for_each (spec, &plan->specs) {
		if (spec->is_uncore)
			cpu_count = MAX(cpu_count, vector_last(&spec->cpus) + 1);
	}
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		if (!counter_set_add(set, plan,
				     (struct counter_place){ -1, (int)cpu, .is_uncore = true },
				     error))
			return false;
	}
	return true;
}

bool counter_set_read(struct counter_set *set, struct count_sum *sums)
{
	struct count total = { 0 };
	bool is_whole = true;

	vector_for_each (counter, &set->counters) {
		struct count now = counter->last;

		is_whole &= read(counter->fd, &now, sizeof(now)) == sizeof(now);

		struct count added = count_advance(&counter->last, now);

		/* Each kind of core has the event enabled all along, and runs it for its own part.
		 */
		total.value += counter->spec->is_level ? now.value : added.value;
		total.enabled_ns = MAX(total.enabled_ns, added.enabled_ns);
		total.running_ns += added.running_ns;
		if (counter != &vector_last(&set->counters) && counter[1].continues_last)
			continue;
		count_sum_add(&sums[counter->event], (double)total.value, total.enabled_ns,
			      total.running_ns);
		total = (struct count){ 0 };
	}
	return is_whole;
}

void counter_set_deinit(struct counter_set *set)
{
	vector_for_each (counter, &set->counters)
		close(counter->fd);
	vector_deinit(&set->counters);
}
