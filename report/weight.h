/* How much time the weights of a report stand for. */
#pragma once

#include "common/clock.h"
#include "report/report.h"

/* Of a weight of 1; 0 if weights count events, and not time. */
static inline uint64_t weight_ns(const struct report *report)
{
	if (report->query->is_unweighted)
		return 0;
	if (report->query->show != SHOW_CPU)
		return NS_PER_US;
	if (report->event == NO_EVENT)
		return 0;

	const struct event *event = &report->model.events.items[report->event];

	return event->kind == TRACE_EVENT_CLOCK ? event->period_ns : 0;
}

/* As a number of samples. At another rate than the first trace's, one counts as more or less. */
static inline uint64_t weight_in_samples(const struct report *report, const struct sample *sample)
{
	return report->has_rescaled ? sample->weight : 1;
}

/* What turns a weight into milliseconds; 1 where it is no time. */
static inline double weight_shown_scale(const struct report *report)
{
	return weight_ns(report) ? (double)weight_ns(report) / NS_PER_MS : 1;
}

/* As for waits and wall time. */
static inline bool weight_is_microseconds(const struct report *report)
{
	return report->query->show != SHOW_CPU && !report->query->is_unweighted;
}
