/*
 * What the tables of readings share: they are shown in total or interval by interval, and as the
 * readings arrive. Only the open interval is kept, so a recording may be of any length.
 */
#pragma once

#include "report/reading_totals.h"
#include "report/views/view.h"

/* A view's state starts with this. */
struct intervals {
	const struct interval_table *type;
	struct reading_totals whole;
	struct reading_totals current;
	uint64_t key;  /* of the current interval */
	time_t clock;  /* at its end, by the device's local time; 0 if that is unknown */
	bool is_live;  /* these two are settled by the first reading */
	bool is_split; /* by time */

	/* Of the table that is open. */
	VECTOR(struct column) columns;
	struct table table;
	uint64_t room; /* for rows of this interval */
	size_t left_out;
};

struct interval_table {
	const char *meter;      /* how the meter's name starts */
	const char *rec_option; /* that records it */
	bool is_always_split;   /* and as text, each interval is a table of its own */

	/* Appends to `columns`, and may set the options of `table`. */
	void (*add_columns)(void *state, struct report *report,
			    const struct reading_totals *totals);
	/* Calls intervals_put_row. */
	void (*put_rows)(void *state, struct report *report, const struct reading_totals *totals);
	/* Explains the whole, after the last table. May be NULL. */
	void (*add_notes)(void *state, struct report *report);
};

/* The first column, `time`, and its cell. The column is hidden in a table of totals. */
void intervals_add_time_column(struct intervals *intervals);
struct cell intervals_time_cell(const struct reading_totals *totals);
void intervals_put_row(struct intervals *intervals, struct report *report,
		       const struct cell *cells);

/* The functions of such a view. Its `prepare` sets `type`. */
bool intervals_add_reading(void *state, struct report *report, const struct trace_reading *reading);
void intervals_refresh(void *state, struct report *report);
bool intervals_finish(void *state, struct report *report, struct error *error);
void intervals_deinit(void *state);

/* The value, or perf's words for why there is none. */
struct cell cell_of_total(const struct reading_total *total, double value, int decimals);
