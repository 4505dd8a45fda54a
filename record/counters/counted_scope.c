#include "record/counters/counted_scope.h"

#include <inttypes.h>

#include "common/log.h"
#include "record/cpus.h"

struct counted_cpu {
	uint32_t number;
	int watch_fd;
	struct counter_set set;
};

static void close_cpu(struct counted_cpu *cpu)
{
	memory_close_at(&cpu->watch_fd);
	cpu->watch_fd = -1;
	counter_set_deinit(&cpu->set);
}

static bool open_cpu(struct counted_cpu *cpu, const struct count_plan *plan, struct error *error)
{
	cpu->watch_fd = cpus_watch(cpu->number);
	if (cpu->watch_fd < 0 ||
	    counter_set_add(&cpu->set, plan, (struct counter_place){ -1, (int)cpu->number }, error))
		return true;
	close_cpu(cpu);
	return error_wrap(error, "cannot count on CPU %" PRIu32, cpu->number);
}

bool counted_scope_add_cpu(struct counted_scope *counted, const struct count_plan *plan,
			   uint32_t cpu, struct error *error)
{
	vector_push(&counted->cpus, { cpu });
	return open_cpu(&vector_last(&counted->cpus), plan, error);
}

/* False if it has been offline all along. */
static bool read_cpu(struct counted_cpu *cpu, const struct count_plan *plan, struct count_sum *sums)
{
	bool is_read = cpu->watch_fd >= 0 && counter_set_read(&cpu->set, sums);
	struct error error;

	if (!cpus_has_stayed_online(cpu->watch_fd)) {
		close_cpu(cpu);
		if (!open_cpu(cpu, plan, &error))
			log_debug("%s", error.text);
	}
	return is_read;
}

void counted_scope_poll(struct counted_scope *counted, const struct count_plan *plan,
			const struct cadence *cadence)
{
	AUTO_FREE struct count_sum *sums = memory_zeroed(plan->events.count, sizeof(*sums));
	bool is_known = counter_set_read(&counted->set, sums) && !counted->cpus.count;

	vector_for_each (cpu, &counted->cpus)
		is_known |= read_cpu(cpu, plan, sums);
	if (cadence)
		count_scope_send(&counted->scope, plan, is_known ? sums : NULL, cadence);
}

void counted_scope_deinit(struct counted_scope *counted)
{
	vector_for_each (cpu, &counted->cpus)
		close_cpu(cpu);
	vector_deinit(&counted->cpus);
	counter_set_deinit(&counted->set);
	count_scope_deinit(&counted->scope);
}
