/* Every change of a CPU's clock, from the tracepoint power:cpu_frequency; before that, from sysfs.
 */
#include <errno.h>
#include <inttypes.h>

#include "bpf/cpufreq.h"
#include "bpf/cpufreq.skel.h"
#include "common/clock.h"
#include "record/bpf_log.h"
#include "record/cpus.h"
#include "record/meters/cpufreq.h"
#include "record/meters/cpufreq_files.h"

/* Well within the time for which the write thread holds samples back. */
#define COLLECT_INTERVAL_NS (40 * NS_PER_MS)
#define HOTPLUG_INTERVAL_NS (200 * NS_PER_MS)

struct cpu_state {
	uint32_t mhz;
	int watch_fd;
};

struct bpf_source {
	struct cpufreq_files files;
	struct cpufreq_bpf *program;
	struct ring_buffer *ring;
	struct meter_context *context;
	struct frequency_series series;
	VECTOR(struct cpu_state) cpus; /* by number */
	bool has_started;
	uint32_t lost_count;
	uint64_t checked_ns;
};

/*
 * These leave the choice to the hardware, always or under some governors, and then the tracepoint
 * is silent. A driver that offers just these two "governors" sets the clock without the cpufreq
 * core.
 */
static bool is_silent(const char *driver, const char *governors)
{
	static const char *const prefixes[] = { "intel_pstate", "intel_cpufreq", "amd-pstate",
						"amd_pstate" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(driver, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return !governors || !strcmp(governors, "performance powersave");
}

static bool check_drivers(const struct cpufreq_files *files, struct error *error)
{
	bool has_driver = false;

	vector_for_each (cpu, &files->cpus) {
		AUTO_FREE char *driver = cpufreq_files_text(files, *cpu, "scaling_driver");
		AUTO_FREE char *governors =
			cpufreq_files_text(files, *cpu, "scaling_available_governors");

		if (driver && is_silent(driver, governors))
			return error_set(error,
					 "the driver %s changes the clock without firing "
					 "power:cpu_frequency; use --cpufreq sysfs",
					 driver);
		has_driver |= driver != NULL;
	}
	return has_driver ||
	       error_set(error, "no CPU names its cpufreq driver in %s", files->sysfs);
}

static void report_start(struct bpf_source *source)
{
	if (source->has_started)
		return;
	source->has_started = true;
	vector_for_each (cpu, &source->files.cpus)
		frequency_series_report(&source->series, &source->context->outbox, *cpu,
					source->context->start_ns, source->cpus.items[*cpu].mhz);
}

static void set_clock(struct bpf_source *source, uint32_t cpu, uint64_t time_ns, uint32_t mhz)
{
	if (time_ns > source->context->start_ns) {
		report_start(source);
		frequency_series_report(&source->series, &source->context->outbox, cpu, time_ns,
					mhz);
	} else if (source->has_started) {
		frequency_series_report(&source->series, &source->context->outbox, cpu,
					source->context->start_ns, mhz);
	}
	source->cpus.items[cpu].mhz = mhz;
}

static int take_change(void *state, void *data, size_t size)
{
	struct bpf_source *source = state;
	const struct frequency_change *change = data;

	if (change->cpu < source->cpus.count)
		set_clock(source, change->cpu, change->time_ns, change->khz / KHZ_PER_MHZ);
	return 0;
}

static bool load(struct bpf_source *source, struct error *error)
{
	bpf_log_init();
	source->program = cpufreq_bpf__open_and_load();
	if (source->program && !cpufreq_bpf__attach(source->program))
		source->ring = ring_buffer__new(bpf_map__fd(source->program->maps.changes),
						take_change, source, NULL);
	if (source->ring)
		return true;
	if (errno == EPERM || errno == EACCES)
		return error_set(error, "BPF is not permitted; run as root, or grant CAP_BPF and "
					"CAP_PERFMON");
	return error_set(error, "cannot load the BPF program: %m; it needs Linux 5.8 with "
				"CONFIG_BPF_EVENTS, and -v shows more");
}

static void close_source(void *state)
{
	struct bpf_source *source = state;

	ring_buffer__free(source->ring);
	cpufreq_bpf__destroy(source->program);
	vector_for_each (cpu, &source->cpus)
		memory_close_at(&cpu->watch_fd);
	vector_deinit(&source->cpus);
	frequency_series_deinit(&source->series);
	cpufreq_files_deinit(&source->files);
	free(source);
}

static void *open_source(const char *sysfs, struct error *error)
{
	struct bpf_source *source = memory_new(struct bpf_source);

	source->series = (struct frequency_series){ .name = "frequency", .is_clock = true };
	if (!cpufreq_files_init(&source->files, sysfs, error) ||
	    !check_drivers(&source->files, error) || !load(source, error)) {
		close_source(source);
		return NULL;
	}
	/* Read after attaching, and overridden by any change since: sysfs lags behind the
	 * tracepoint. */
	for (uint32_t cpu = 0; cpu <= vector_last(&source->files.cpus); cpu++)
		vector_push(&source->cpus,
			    { .watch_fd = cpus_watch(cpu),
			      .mhz = cpufreq_files_current_mhz(&source->files, cpu) });
	return source;
}

/* The tracepoint says nothing of a CPU that goes offline, or of the clock that it returns with. */
static void read_again_where_needed(struct bpf_source *source, bool has_lost_changes)
{
	vector_for_each (cpu, &source->files.cpus) {
		struct cpu_state *state = &source->cpus.items[*cpu];
		uint64_t now = clock_now_ns();

		if (!cpus_has_stayed_online(state->watch_fd)) {
			memory_close_at(&state->watch_fd);
			state->watch_fd = cpus_watch(*cpu);
		} else if (state->mhz && !has_lost_changes) {
			/* This sends nothing, unless a full queue has dropped the latest change. */
			set_clock(source, *cpu, now, state->mhz);
			continue;
		}
		set_clock(source, *cpu, now,
			  state->watch_fd < 0 ? 0
					      : cpufreq_files_current_mhz(&source->files, *cpu));
	}
}

static uint64_t poll_source(void *state, struct meter_context *context)
{
	struct bpf_source *source = state;
	uint32_t lost = source->program->bss->lost_count - source->lost_count;
	uint64_t now = clock_now_ns();

	source->context = context;
	ring_buffer__consume(source->ring);
	report_start(source);
	source->lost_count += lost;
	outbox_gap(&context->outbox, TRACE_GAP_LOST_READINGS, now, lost);
	if (lost || now >= source->checked_ns + HOTPLUG_INTERVAL_NS) {
		source->checked_ns = now;
		read_again_where_needed(source, lost);
	}
	return now + COLLECT_INTERVAL_NS;
}

const struct cpufreq_source cpufreq_bpf_source = { "bpf", "requested", open_source, poll_source,
						   close_source };
