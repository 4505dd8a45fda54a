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

/* As for waits and wall time. */
static inline bool weight_is_microseconds(const struct report *report)
{
	return report->query->show != SHOW_CPU && !report->query->is_unweighted;
}
