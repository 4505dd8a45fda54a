/* Polls each CPU's `scaling_cur_freq`. */
#include "common/clock.h"
#include "record/meters/cpufreq.h"
#include "record/meters/cpufreq_files.h"

#define SLOW_READ_NS (5 * NS_PER_MS)

struct sysfs_source {
	struct cpufreq_files files;
	struct frequency_series series;
	bool has_polled;
};

static void close_source(void *state)
{
	struct sysfs_source *source = state;

	cpufreq_files_deinit(&source->files);
	frequency_series_deinit(&source->series);
	free(source);
}

/* Where the kernel measures, only idle CPUs have no reading, and all may be idle now. */
static bool has_any_reading(const struct cpufreq_files *files, struct error *error)
{
	vector_for_each (cpu, &files->cpus) {
		if (files->kernel_measures ? cpufreq_files_mhz(files, *cpu, "scaling_cur_freq")
					   : cpufreq_files_current_mhz(files, *cpu))
			return true;
	}
	return error_set(error,
			 "every CPU's scaling_cur_freq in %s is unreadable, 0 or only nominal",
			 files->sysfs);
}

static void *open_source(const char *sysfs, struct error *error)
{
	struct sysfs_source *source = memory_new(struct sysfs_source);

	source->series = (struct frequency_series){ .name = "frequency", .is_clock = true };
	if (cpufreq_files_init(&source->files, sysfs, error) &&
	    has_any_reading(&source->files, error))
		return source;
	close_source(source);
	return NULL;
}

static uint64_t poll_source(void *state, struct meter_context *context)
{
	struct sysfs_source *source = state;
	uint64_t sent_ns = clock_now_ns();
	uint64_t due_ns = sent_ns + CPUFREQ_POLL_INTERVAL_NS;

	vector_for_each (cpu, &source->files.cpus) {
		uint32_t mhz = cpufreq_files_current_mhz(&source->files, *cpu);
		uint64_t now = clock_now_ns();

		/* The first round stands for the start, which was a moment ago. */
		frequency_series_report(&source->series, &context->outbox, *cpu,
					source->has_polled ? now : context->start_ns, mhz);
		/* Samples do not wait long for their readings. */
		if (!source->has_polled || now > sent_ns + SLOW_READ_NS) {
			outbox_send(&context->outbox, now);
			sent_ns = now;
		}
	}
	source->has_polled = true;
	return due_ns;
}

const struct cpufreq_source cpufreq_sysfs_source = { "sysfs", "reported", open_source, poll_source,
						     close_source };
