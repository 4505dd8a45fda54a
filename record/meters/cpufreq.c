#include "record/meters/cpufreq.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/meters/cpufreq_audit.h"
#include "record/meters/throttling.h"

#define AUDIT_INTERVAL_NS NS_PER_S
#define MHZ_NOT_SENT UINT32_MAX

/* In order of preference. */
static const struct cpufreq_source *const sources[] = { &cpufreq_bpf_source, &cpufreq_sysfs_source,
							&cpufreq_probe_source };

enum {
	CHOICE_AUTO,
	CHOICE_FIRST_SOURCE,
	CHOICE_OFF = CHOICE_FIRST_SOURCE + ARRAY_SIZE(sources)
};

struct cpufreq {
	int choice;
	const struct cpufreq_source *source;
	void *state;
	bool needs_audit;

	/* The companion's own. */
	struct throttling throttling;
	struct cpufreq_audit audit;
	uint64_t reading_due_ns;
	uint64_t audit_due_ns;
};

void frequency_series_report(struct frequency_series *series, struct outbox *outbox, uint32_t cpu,
			     uint64_t time_ns, uint32_t mhz)
{
	vector_extend(&series->cpus, cpu + 1);

	struct cpu_series *known = &series->cpus.items[cpu];

	if (!series->reach_ns && known->mhz == mhz)
		return;
	if (!known->slot) {
		AUTO_FREE char *scope = string_format("cpu%" PRIu32, cpu);
		struct trace_series description = { "cpufreq",          scope, series->name, "MHz",
						    TRACE_SERIES_LEVEL, 1 };
		struct clock_role role = { .cpu = (int)cpu, .reach_ns = series->reach_ns };

		known->slot =
			1 + outbox_series(outbox, &description, series->is_clock ? &role : NULL);
	}
	known->mhz = queue_is_full(outbox->queue) ? MHZ_NOT_SENT : mhz;
	outbox_reading(outbox, &(struct trace_reading){
				       .series = known->slot - 1,
				       .time_us = time_ns / NS_PER_US,
				       .value = mhz,
				       .state = mhz ? TRACE_READING_VALID : TRACE_READING_UNKNOWN,
			       });
}

void frequency_series_deinit(struct frequency_series *series)
{
	vector_deinit(&series->cpus);
}

static bool set_choice(void *field, const char *argument, struct error *error)
{
	const char *names[CHOICE_OFF + 2] = { [CHOICE_AUTO] = "auto", [CHOICE_OFF] = "off" };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		names[CHOICE_FIRST_SOURCE + i] = sources[i]->name;
	return cli_choose(argument, names, field, error);
}

static bool open_meter(void *meter, struct meter_context *context, struct error *error)
{
	struct cpufreq *cpufreq = meter;
	const char *sysfs = context->settings->sysfs;

	for (size_t i = 0; i < ARRAY_SIZE(sources) && !cpufreq->state; i++) {
		if (cpufreq->choice != CHOICE_AUTO &&
		    cpufreq->choice != CHOICE_FIRST_SOURCE + (int)i)
			continue;
		cpufreq->source = sources[i];
		cpufreq->state = sources[i]->open(sysfs, error);
		if (!cpufreq->state && cpufreq->choice != CHOICE_AUTO)
			return error_wrap(error, "cannot use --cpufreq %s", sources[i]->name);
		if (!cpufreq->state)
			log_debug("no CPU frequency from %s: %s", sources[i]->name, error->text);
	}
	outbox_fact(&context->outbox, "cpufreq_source", "%s",
		    cpufreq->state                  ? cpufreq->source->name
		    : cpufreq->choice == CHOICE_OFF ? "off"
						    : "unknown");
	if (!cpufreq->state)
		return true;
	cpufreq->needs_audit =
		cpufreq->source != &cpufreq_probe_source && cpufreq_is_only_requested(sysfs);
	outbox_fact(&context->outbox, "cpufreq_kind", "%s",
		    cpufreq->needs_audit ? "requested" : cpufreq->source->kind);
	return true;
}

static uint64_t poll_meter(void *meter, struct meter_context *context, bool is_forced)
{
	struct cpufreq *cpufreq = meter;

	return cpufreq->state ? cpufreq->source->poll(cpufreq->state, context) : FOREVER;
}

static void close_meter(void *meter)
{
	struct cpufreq *cpufreq = meter;

	if (cpufreq->state)
		cpufreq->source->close(cpufreq->state);
}

static const struct cli_option options[] = {
	{ "", "cpufreq", "SOURCE", set_choice, offsetof(struct cpufreq, choice),
	  "source of CPU frequency: auto (default), bpf, sysfs, probe or off" },
	{ 0 },
};

const struct meter_type cpufreq_meter = {
	.name = "rec-cpufreq",
	.help_title = "CPU frequency",
	.options = options,
	.size = sizeof(struct cpufreq),
	.open = open_meter,
	.poll = poll_meter,
	.close = close_meter,
};

static bool open_companion(void *meter, struct meter_context *context, struct error *error)
{
	struct cpufreq *cpufreq = meter;

	if (cpufreq->choice != CHOICE_OFF)
		throttling_init(&cpufreq->throttling, context->settings->sysfs);
	if (cpufreq->needs_audit)
		cpufreq_audit_init(&cpufreq->audit, context->settings->sysfs);
	return true;
}

static uint64_t poll_companion(void *meter, struct meter_context *context, bool is_forced)
{
	struct cpufreq *cpufreq = meter;
	uint64_t now = clock_now_ns();

	if (is_forced || now >= cpufreq->reading_due_ns) {
		throttling_poll(&cpufreq->throttling, &context->outbox,
				cpufreq->reading_due_ns ? now : context->start_ns);
		cpufreq->reading_due_ns = clock_after(now, context->settings->interval_ns);
	}
	if (is_forced || now >= cpufreq->audit_due_ns) {
		cpufreq_audit_poll(&cpufreq->audit, context);
		cpufreq->audit_due_ns = cpufreq->audit.is_on ? now + AUDIT_INTERVAL_NS : FOREVER;
	}
	return MIN(cpufreq->reading_due_ns, cpufreq->audit_due_ns);
}

static void close_companion(void *meter)
{
	struct cpufreq *cpufreq = meter;

	throttling_deinit(&cpufreq->throttling);
	cpufreq_audit_deinit(&cpufreq->audit);
}

const struct meter_type throttling_meter = {
	.name = "rec-throttling",
	.open = open_companion,
	.poll = poll_companion,
	.close = close_companion,
};
