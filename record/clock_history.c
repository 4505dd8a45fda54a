#include "record/clock_history.h"

void clock_history_add(struct clock_history *history, struct clock_role role,
		       struct clock_reading reading)
{
	vector_extend(&history->cpus, (size_t)role.cpu + 1);

	struct cpu_clock *clock = &history->cpus.items[role.cpu];
	size_t index = vector_count_up_to(&clock->readings, reading.time_ns);

	clock->reach_ns = role.reach_ns;
	vector_splice(&clock->readings, index, 0, 1);
	clock->readings.items[index] = reading;
}

uint32_t clock_history_mhz(const struct clock_history *history, int cpu, uint64_t time_ns)
{
	if (cpu < 0 || (size_t)cpu >= history->cpus.count)
		return 0;

	const struct cpu_clock *clock = &history->cpus.items[cpu];
	const struct clock_reading *readings = clock->readings.items;
	size_t next = vector_count_up_to(&clock->readings, time_ns);

	if (!clock->reach_ns)
		return next ? readings[next - 1].mhz : 0;

	uint64_t since = next ? time_ns - readings[next - 1].time_ns : UINT64_MAX;
	uint64_t until =
		next < clock->readings.count ? readings[next].time_ns - time_ns : UINT64_MAX;

	if (since <= until)
		return since <= clock->reach_ns ? readings[next - 1].mhz : 0;
	return until <= clock->reach_ns ? readings[next].mhz : 0;
}

void clock_history_forget(struct clock_history *history, uint64_t time_ns)
{
	vector_for_each (clock, &history->cpus) {
		size_t past = vector_count_up_to(&clock->readings, time_ns);

		if (past > 1)
			vector_splice(&clock->readings, 0, past - 1, 0);
	}
}

void clock_history_deinit(struct clock_history *history)
{
	vector_for_each (clock, &history->cpus)
		vector_deinit(&clock->readings);
	vector_deinit(&history->cpus);
}
