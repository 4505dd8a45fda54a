/* Polls each CPU's `scaling_cur_freq`. */
#include <inttypes.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/cpus.h"
#include "record/meters/cpufreq.h"

#define KHZ_PER_MHZ 1000

struct sysfs_source {
	u32_vector cpus;
	struct frequency_series series;
	bool has_polled;
};

/* 0 where the CPU is offline or has no driver. */
static uint32_t read_mhz(const char *sysfs, uint32_t cpu)
{
	uint64_t khz;

	if (!file_read_number(&khz, "%s/devices/system/cpu/cpu%" PRIu32 "/cpufreq/scaling_cur_freq",
			      sysfs, cpu))
		return 0;
	return khz <= UINT32_MAX ? (uint32_t)(khz / KHZ_PER_MHZ) : 0;
}

static void close_source(void *state)
{
	struct sysfs_source *source = state;

	vector_deinit(&source->cpus);
	frequency_series_deinit(&source->series);
	free(source);
}

static bool has_any_reading(const struct sysfs_source *source, const char *sysfs,
			    struct error *error)
{
	vector_for_each (cpu, &source->cpus) {
		if (read_mhz(sysfs, *cpu))
			return true;
	}
	return error_set(error,
			 "no CPU has a cpufreq/scaling_cur_freq in %s, as in most virtual machines",
			 sysfs);
}

static void *open_source(struct meter_context *context, struct error *error)
{
	struct sysfs_source *source = memory_new(struct sysfs_source);
	const char *sysfs = context->settings->sysfs;

	source->series = (struct frequency_series){ .name = "frequency", .is_clock = true };
	if ((!cpus_read(sysfs, "present", &source->cpus, error) &&
	     !cpus_read(sysfs, "online", &source->cpus, error)) ||
	    !has_any_reading(source, sysfs, error)) {
		close_source(source);
		return NULL;
	}
	outbox_fact(&context->outbox, "cpufreq_kind", "reported");
	return source;
}

static uint64_t poll_source(void *state, struct meter_context *context)
{
	struct sysfs_source *source = state;
	uint64_t now = clock_now_ns();

	/* The first round stands for the start, which was a moment ago. */
	vector_for_each (cpu, &source->cpus)
		frequency_series_report(&source->series, &context->outbox, *cpu,
					source->has_polled ? clock_now_ns() : context->start_ns,
					read_mhz(context->settings->sysfs, *cpu));
	source->has_polled = true;
	return now + CPUFREQ_POLL_INTERVAL_NS;
}

const struct cpufreq_source cpufreq_sysfs_source = { "sysfs", open_source, poll_source,
						     close_source };
