#include "record/counters/cadence.h"

#include <math.h>

#include "common/clock.h"

/* An interval shorter than this share of the others is joined to the one before it. */
#define SLIVERS_PER_INTERVAL 10

/* On a fixed grid, so that being late once shifts nothing. */
static void schedule(struct cadence *cadence)
{
	const struct settings *settings = cadence->context->settings;
	uint64_t start_ns = cadence->context->start_ns;
	uint64_t interval_ns = settings->interval_ns;
	uint64_t sliver_ns = interval_ns / SLIVERS_PER_INTERVAL;
	uint64_t passed_ns = (cadence->to_ns - start_ns + sliver_ns) / interval_ns * interval_ns;
	uint64_t next_ns = clock_after(passed_ns, interval_ns);

	cadence->due_ns = clock_after(next_ns, sliver_ns) >= settings->duration_ns
				  ? FOREVER
				  : clock_after(start_ns, next_ns);
}

void cadence_start(struct cadence *cadence, const char *meter, struct meter_context *context)
{
	*cadence = (struct cadence){ meter, context, .to_ns = clock_now_ns() };
	schedule(cadence);
}

bool cadence_advance(struct cadence *cadence, bool is_forced)
{
	uint64_t now = clock_now_ns();

	if (now < cadence->due_ns && !is_forced)
		return false;
	cadence->from_ns = cadence->to_ns;
	cadence->to_ns = now;
	schedule(cadence);
	return true;
}

void cadence_send(const struct cadence *cadence, uint32_t *slot, struct trace_series series,
		  struct trace_reading reading)
{
	struct outbox *outbox = &cadence->context->outbox;

	series.meter = cadence->meter;
	if (!*slot)
		*slot = 1 + outbox_series(outbox, &series, NULL);
	reading.series = *slot - 1;
	reading.time_us = cadence->to_ns / NS_PER_US;
	reading.span_us = reading.time_us - cadence->from_ns / NS_PER_US;
	outbox_reading(outbox, &reading);
}

struct trace_reading reading_of_sum(const struct count_sum *sum)
{
	double share = sum->enabled_ns ? (double)sum->running_ns / (double)sum->enabled_ns : 1;

	return (struct trace_reading){ .value = llround(count_sum_value(sum) * share),
				       .enabled_ns = sum->enabled_ns,
				       .running_ns = sum->running_ns };
}
