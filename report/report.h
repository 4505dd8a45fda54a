/* One run of `rep`: the question, what has been read so far, and where the answer goes. */
#pragma once

#include "report/outputs/output.h"
#include "report/query.h"

/* A sample that passed the filters. Ids are the model's. */
struct sample {
	uint64_t time_us; /* from the start; merged recordings follow one another */
	uint64_t weight;
	uint32_t thread;
	uint32_t stack; /* STACK_EMPTY unless the view needs stacks */
	uint32_t mhz;   /* 0 if unknown */
	uint32_t event;
	int16_t cpu;
	uint8_t end;
};

/* Of all that was read, whatever the filters. With --time, blocks outside it may be left out. */
struct totals {
	uint64_t samples;
	uint64_t ends[STACK_END_SLOTS];
	uint64_t gaps[TRACE_GAP_KINDS];
	uint64_t cpu_us;
	uint64_t duration_us;
	uint64_t chosen_from_us; /* these two span what --time takes of that */
	uint64_t chosen_to_us;
	struct trace_wall_clock start;        /* of the first recording */
	struct trace_wall_clock latest_start; /* of the one that is being read */
	bool is_unfinished;
	bool is_damaged;
};

/* Every timer is late now and then, and most kernels do not even count that. */
static inline bool totals_has_many_skipped(const struct totals *totals)
{
	return totals->gaps[TRACE_GAP_SKIPPED_SAMPLES] > totals->samples / 100;
}

struct report {
	struct query *query;
	struct model model;
	struct output output;
	struct totals totals;
	struct {
		bool is_piped;
		bool has_news;
		bool has_frame;
		uint64_t pause_count; /* since the latest block */
	} live;                       /* for live.c */
	uint32_t event;         /* the one that views add up; NO_EVENT until it has been seen */
	uint64_t selected_rows; /* samples, readings and usages that passed the filters */
	bool has_rescaled;      /* merged recordings had different rates */
};

#define NO_EVENT UINT32_MAX

/* Reads the traces, and feeds the view. */
bool report_read(struct report *report, struct error *error);

/* Whether the traces have the waits that showing such time needs. */
bool report_check_waits(const struct report *report, enum shown_time show, struct error *error);

/* Says on standard error whatever makes the result less than the whole truth. */
void report_warn(const struct report *report);

/* Those with samples, but for the one that views add up; "" if there are none. */
char *report_list_other_events(const struct report *report);

/* What weights count, in the plural: "samples", or an event's name. */
const char *report_unit(const struct report *report);
