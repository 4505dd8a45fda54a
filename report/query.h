/* What the command line of `rep` asks for. */
#pragma once

#include "report/filter.h"
#include "report/symbolizer.h"

enum grouping {
	BY_THREAD,
	BY_PROCESS,
	BY_COMM,
	BY_CPU,
	BY_CGROUP,
	BY_FUNCTION,
	BY_ALL,
	BY_DEFAULT
};

enum shown_time {
	SHOW_CPU,
	SHOW_OFF,
	SHOW_WALL,
	SHOW_BLOCKED,
	SHOW_RUNNABLE
};

/* Options that only some views can honour. */
enum modifier {
	TAKES_THREADS = 1 << 0, /* --tid, --pid, --comm */
	TAKES_CPU = 1 << 1,
	TAKES_CGROUP = 1 << 2,
	TAKES_EVENT = 1 << 3,
	TAKES_FOCUS = 1 << 4,
	TAKES_TIME = 1 << 5,
	TAKES_BY = 1 << 6,
	TAKES_LIMIT = 1 << 7,
	TAKES_MIN_PERCENT = 1 << 8,
	TAKES_UNWEIGHTED = 1 << 9,
	TAKES_LINES = 1 << 10,
	TAKES_SHOW = 1 << 11,
	TAKES_INTERVAL = 1 << 15,
	TAKES_FILTERS =
		TAKES_THREADS | TAKES_CPU | TAKES_CGROUP | TAKES_EVENT | TAKES_FOCUS | TAKES_TIME,
	TAKES_TRIMMING = TAKES_LIMIT | TAKES_MIN_PERCENT,
	TAKES_PROFILE =
		TAKES_FILTERS | TAKES_TRIMMING | TAKES_UNWEIGHTED | TAKES_LINES | TAKES_SHOW,
};

struct query {
	string_vector traces;
	const struct view *view;
	void *view_state;
	const struct format *format;
	const char *output_path; /* NULL for standard output */
	struct filter filter;
	struct symbolizer symbolizer;
	enum shown_time show;  /* the last two are for histograms */
	bool with_waits;       /* they come along with SHOW_CPU, for a view that keeps them apart */
	const char *diff_base; /* NULL without --diff */
	enum grouping by;
	uint64_t limit;
	double min_percent;
	uint64_t interval_ns; /* 0 for totals; 1 for the intervals as they were recorded */
	bool follows;
	bool is_unweighted;
	bool is_raw;        /* frames are shown as addresses; a view sets this */
	bool is_by_address; /* frames are told apart by address, and not by function */

	/* The parser's own. */
	struct cli cli;
	VECTOR(struct view_choice) choices;
};

/* Call query_deinit even after a failure. */
bool query_parse(struct query *query, int argc, char **argv, struct error *error);
void query_deinit(struct query *query);

/* Whether row number `index`, from 0, with this share of the whole, is to be left out. */
static inline bool query_trims(const struct query *query, size_t index, uint64_t part,
			       uint64_t whole)
{
	return index >= query->limit || (double)part * 100 < query->min_percent * (double)whole;
}

/* For a view's `prepare`: even as text, it is not trimmed by default. */
static inline void query_trim_only_on_request(struct query *query)
{
	if (query->min_percent < 0)
		query->min_percent = 0;
}
