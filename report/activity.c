#include "report/activity.h"

#include <math.h>
#include <sys/param.h>

#include "report/weight.h"

/* With fewer, a steady load would look ragged. */
#define LEAST_SAMPLES_IN_A_BAR 10

static void widen_bins(struct activity *activity)
{
	struct activity narrow = *activity;

	memset(activity->bins, 0, sizeof(activity->bins));
	activity->shift++;
	for (uint64_t bin = narrow.from_us >> narrow.shift;
	     narrow.to_us && bin <= (narrow.to_us - 1) >> narrow.shift; bin++)
		activity->bins[bin / 2 % ACTIVITY_BINS] += narrow.bins[bin % ACTIVITY_BINS];
}

static void cover(struct activity *activity, uint64_t time_us)
{
	uint64_t from_us = activity->to_us ? MIN(activity->from_us, time_us) : time_us;
	uint64_t to_us = MAX(activity->to_us, MIN(time_us, UINT64_MAX - 1) + 1);

	while ((to_us >> activity->shift) - (from_us >> activity->shift) >= ACTIVITY_BINS)
		widen_bins(activity);
	activity->from_us = from_us;
	activity->to_us = to_us;
}

void activity_add(struct activity *activity, const struct report *report,
		  const struct sample *samples, size_t count)
{
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (event_is_wait(&report->model.events.items[sample->event]) ||
		    !model_task_of(&report->model, sample->thread)->tid)
			continue;
		if (sample->time_us - activity->from_us >= activity->to_us - activity->from_us)
			cover(activity, sample->time_us);
		activity->bins[(sample->time_us >> activity->shift) % ACTIVITY_BINS] +=
			(double)sample->weight;
	}
}

/* The mean weight in a microsecond, during one of `count` equal parts of the time. */
static double rate_in(const struct activity *activity, size_t part, size_t count)
{
	uint64_t first = activity->from_us >> activity->shift;
	uint64_t bins = ((activity->to_us - 1) >> activity->shift) - first + 1;
	uint64_t from = bins * part / count;
	uint64_t to = MAX(bins * (part + 1) / count, from + 1);
	double sum = 0;

	for (uint64_t bin = from; bin < to; bin++)
		sum += activity->bins[(first + bin) % ACTIVITY_BINS];
	return ldexp(sum / (double)(to - from), -(int)activity->shift);
}

char *activity_plot(struct activity *activity, const struct report *report, size_t width)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t top = ARRAY_SIZE(bars) - 1;
	AUTO_VECTOR byte_buffer plot = { 0 };
	double peak = 0;

	if (!activity->to_us)
		return NULL;
	cover(activity, report->totals.chosen_from_us);
	cover(activity, report->totals.chosen_to_us);

	uint64_t period_ns = report->model.events.items[report->event].period_ns;
	uint64_t bar_us = MAX(period_ns / NS_PER_US * LEAST_SAMPLES_IN_A_BAR, 1);
	size_t count = (size_t)MIN(width, (activity->to_us - activity->from_us) / bar_us + 1);

	for (size_t i = 0; i < count; i++)
		peak = fmax(peak, rate_in(activity, i, count));
	for (size_t i = 0; peak > 0 && i < count; i++) {
		double level = (double)top * rate_in(activity, i, count) / peak;
		const char *bar = bars[level > 0 ? MAX(lround(level), 1) : 0];

		buffer_put(&plot, bar, strlen(bar));
	}
	vector_push(&plot, 0);
	if (weight_ns(report))
		return string_format("|%s| peak %.2f CPUs", plot.items,
				     peak * (double)weight_ns(report) / NS_PER_US);
	return string_format("|%s| peak %.3g/s", plot.items, peak * US_PER_S);
}
