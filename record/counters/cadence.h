/* When the meters that count take their readings, and how those are sent. */
#pragma once

#include "common/count_sum.h"
#include "record/meters/meter.h"

struct cadence {
	const char *meter; /* the name that its series get */
	struct meter_context *context;
	uint64_t due_ns;
	/* The interval that is being read. All its readings get the same time. */
	uint64_t from_ns;
	uint64_t to_ns;
};

/* Call it when reading the baselines. */
void cadence_start(struct cadence *cadence, const char *meter, struct meter_context *context);

/* Whether readings are due. If so, the interval ends now. */
bool cadence_advance(struct cadence *cadence, bool is_forced);

/*
 * Sends a reading of the interval, of which the caller gives the value and the state. `*slot`
 * starts as 0, and is the caller's memory of the series, whose meter is filled in.
 */
void cadence_send(const struct cadence *cadence, uint32_t *slot, struct trace_series series,
		  struct trace_reading reading);

/* The reading that scales up to what the sum does. */
struct trace_reading reading_of_sum(const struct count_sum *sum);
