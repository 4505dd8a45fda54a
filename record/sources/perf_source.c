#include "record/sources/perf_source.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/cpus.h"
#include "record/sources/cpu_wide.h"
#include "record/sources/ring_merge.h"

/* Each event is read for its losses, so with many that is done less often. */
#define SETTLE_INTERVAL_PER_EVENT_NS (10 * NS_PER_MS)

struct perf_source {
	struct source source;
	const struct targets *targets;
	struct collector *collector;
	struct perf_abilities abilities;
	struct perf_rings rings;
	struct perf_plan plan;
	struct decoder decoder;
	struct ring_merge merge;
	struct perf_events events;
	struct cpu_wide wide;
	size_t hung_up_count; /* of the first events */
	uint32_t subject_count;
	uint64_t settled_ns;
};

static bool attach(void *context, const struct subject *subject, struct error *error)
{
	struct perf_source *perf = context;
	struct event_scope scope = { .thread = subject, .subject = ++perf->subject_count };
	size_t before = perf->events.all.count;

	vector_for_each (planned, &perf->plan.events) {
		if (subject->is_bystander && !planned->is_for_bystanders)
			continue;
		vector_for_each (cpu, &perf->rings.cpus) {
			if (!perf_events_open(&perf->events, planned, &scope, cpu, error))
				return false;
		}
	}
	if (perf->events.all.count > before)
		tasks_attach(&perf->collector->tasks, subject->pid, subject->tid,
			     !subject->is_bystander)
			->subject = scope.subject;
	return true;
}

static void enable_events(const struct perf_source *perf, enum ring_role ring,
			  bool reports_mappings)
{
	vector_for_each (event, &perf->events.all) {
		if (event->ring == ring && event->reports_mappings == reports_mappings)
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

static void disable_events(const struct perf_source *perf, enum ring_role ring)
{
	vector_for_each (event, &perf->events.all) {
		if (event->ring == ring)
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}

static uint64_t start(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;
	struct task_table *tasks = &perf->collector->tasks;

	/* A command's events enable themselves when it executes. */
	if (perf->targets->kind == TARGET_COMMAND)
		return clock_now_ns();
	/* Whatever is mapped after /proc has been read must have a record. */
	enable_events(perf, RING_SIDE_BAND, true);
	map_for_each (entry, &tasks->processes)
		tasks_read_maps(tasks, map_pointer(entry->value));
	enable_events(perf, RING_SIDE_BAND, false);

	uint64_t start_ns = clock_now_ns();

	enable_events(perf, RING_SAMPLES, false);
	return start_ns;
}

static void drain_up_to(struct perf_source *perf, uint64_t cut_ns)
{
	ring_merge_drain(&perf->merge, &perf->decoder, cut_ns);
	if (targets_are_cpu_wide(perf->targets))
		cpu_wide_check(&perf->wide, cut_ns);
}

/*
 * A loss has a record only once another record fits after it, so the last one has none. Some
 * kernels count the samples that a late timer skipped as lost too, and write no record of those.
 * The counts are read first, so that the drain sees any overflow that they include.
 */
static void drain_and_settle(struct perf_source *perf, uint64_t cut_ns)
{
	uint64_t samples = perf_events_lost(&perf->events, RING_SAMPLES);
	uint64_t records = perf_events_lost(&perf->events, RING_SIDE_BAND);
	struct collector *collector = perf->collector;

	drain_up_to(perf, cut_ns);
	samples -= MIN(samples, collector->gap_counts[TRACE_GAP_SKIPPED_SAMPLES]);
	if (perf->merge.may_have_overflowed)
		decoder_settle_loss(&perf->decoder, TRACE_GAP_LOST_SAMPLES, cut_ns, samples);
	else
		collector_add_gap(
			collector, TRACE_GAP_SKIPPED_SAMPLES, cut_ns,
			samples - MIN(samples, collector->gap_counts[TRACE_GAP_LOST_SAMPLES]));
	decoder_settle_loss(&perf->decoder, TRACE_GAP_LOST_RECORDS, cut_ns, records);
	perf->merge.may_have_overflowed = false;
	perf->settled_ns = cut_ns;
}

static uint64_t drain(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;
	uint64_t cut_ns = clock_now_ns() - SOURCE_VISIBILITY_DELAY_NS;
	uint64_t interval_ns = NS_PER_S + perf->events.all.count * SETTLE_INTERVAL_PER_EVENT_NS;

	if (cut_ns >= perf->settled_ns + interval_ns)
		drain_and_settle(perf, cut_ns);
	else
		drain_up_to(perf, cut_ns);
	return cut_ns;
}

static bool has_ended(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	if (targets_are_cpu_wide(perf->targets))
		return targets_have_exited(perf->targets);
	for (; perf->hung_up_count < perf->events.all.count; perf->hung_up_count++) {
		const struct opened_event *event = &perf->events.all.items[perf->hung_up_count];

		if (event->ring == RING_SAMPLES && !perf_has_hung_up(event->fd))
			return false;
	}
	return true;
}

static void warn_of_added_cpus(const struct perf_source *perf)
{
	AUTO_VECTOR u32_vector present = { 0 };
	struct error ignored;

	if (perf->targets->kind != TARGET_CPUS &&
	    cpus_read(SYSFS_DEFAULT, "present", &present, &ignored) &&
	    present.count > perf->rings.cpus.count)
		log_error("warning: CPUs were added to the machine while recording, and what ran "
			  "on them is missing");
}

static uint64_t stop(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	disable_events(perf, RING_SAMPLES);

	uint64_t end_ns = clock_now_ns();

	disable_events(perf, RING_SIDE_BAND);
	drain_and_settle(perf, end_ns);
	warn_of_added_cpus(perf);
	return end_ns;
}

static void destroy(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	cpu_wide_deinit(&perf->wide);
	perf_events_deinit(&perf->events);
	vector_deinit(&source->fds);
	ring_merge_deinit(&perf->merge);
	decoder_deinit(&perf->decoder);
	perf_plan_deinit(&perf->plan);
	perf_rings_deinit(&perf->rings);
	free(perf);
}

static bool open_all(struct perf_source *perf, const struct settings *settings, struct error *error)
{
	AUTO_VECTOR u32_vector cpus = { 0 };
	bool is_for_some = perf->targets->kind == TARGET_CPUS;

	/* Offline CPUs too: a thread's events work there as soon as they come online. */
	if (!perf_probe(&perf->abilities, error) ||
	    !cpus_read(SYSFS_DEFAULT, "present", &cpus, error) ||
	    !perf_rings_init(&perf->rings, &cpus, is_for_some ? &perf->targets->cpus : &cpus,
			     settings->ring_size, perf_plan_sample_size(settings),
			     settings->rate_hz, error) ||
	    !perf_plan_init(&perf->plan, settings, perf->targets, &perf->abilities, &perf->rings,
			    perf->collector, error))
		return false;
	if (targets_are_cpu_wide(perf->targets)
		    ? !cpu_wide_open(&perf->wide, error)
		    : !targets_for_each_thread(perf->targets, attach, perf, error))
		return false;
	vector_for_each (cpu, &perf->rings.cpus) {
		for (enum ring_role role = 0; role < RING_ROLES; role++) {
			vector_push(&perf->merge.rings, &cpu->rings[role].ring);
			vector_push(&perf->source.fds, cpu->rings[role].fd);
		}
	}
	vector_for_each (event, &perf->events.all) {
		if (event->ring == RING_SAMPLES)
			return true;
	}
	return error_set(error, "cannot sample %s: %s", perf->targets->description,
			 is_for_some ? "offline, or without this event" : "it has exited");
}

struct source *perf_source_open(const struct settings *settings, const struct targets *targets,
				struct collector *collector, struct error *error)
{
	static const struct source_ops ops = { start, drain, has_ended, stop, destroy };
	struct perf_source *perf = memory_new(struct perf_source);

	perf->source.ops = &ops;
	perf->targets = targets;
	perf->settled_ns = clock_now_ns();
	perf->collector = collector;
	perf->decoder = (struct decoder){ .collector = collector, .layouts_differ = true };
	perf->events.decoder = &perf->decoder;
	perf->wide = (struct cpu_wide){ targets, &perf->plan, &perf->rings, &perf->events };
	if (open_all(perf, settings, error))
		return &perf->source;
	destroy(&perf->source);
	return NULL;
}
