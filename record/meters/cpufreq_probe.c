/* Measures the clock of the CPUs on which targets were sampled. */
#include "common/clock.h"
#include "record/cpus.h"
#include "record/meters/clock_probe.h"
#include "record/meters/cpufreq.h"

#define REACH_NS (500 * NS_PER_MS)

struct probe {
	u32_vector cpus;
	struct frequency_series series;
};

static void close_source(void *state)
{
	struct probe *probe = state;

	vector_deinit(&probe->cpus);
	frequency_series_deinit(&probe->series);
	free(probe);
}

static void *open_source(const char *sysfs, struct error *error)
{
	struct probe *probe = memory_new(struct probe);

	probe->series = (struct frequency_series){ .name = "frequency",
						   .is_clock = true,
						   .reach_ns = REACH_NS };
	if (clock_probe_works(error) && cpus_read(SYSFS_DEFAULT, "possible", &probe->cpus, error))
		return probe;
	close_source(probe);
	return NULL;
}

static uint64_t poll_source(void *state, struct meter_context *context)
{
	struct probe *probe = state;
	uint64_t now = clock_now_ns();

	vector_for_each (cpu, &probe->cpus) {
		if (!cpu_activity_take(context->activity, *cpu) || !clock_probe_move_to(*cpu))
			continue;

		uint32_t mhz = clock_probe_mhz();

		frequency_series_report(&probe->series, &context->outbox, *cpu, clock_now_ns(),
					mhz);
	}
	if (!context->settings->events.count)
		return FOREVER;
	return now + CPUFREQ_POLL_INTERVAL_NS;
}

const struct cpufreq_source cpufreq_probe_source = { "probe", "measured", open_source, poll_source,
						     close_source };
