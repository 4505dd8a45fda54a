/*
 * A view is fed the rows that pass the filters, and yields a table, which any format can show.
 * A new one is a `struct view`, and a line in the table in `view.c`.
 */
#pragma once

#include "report/report.h"

/* `state` is `size` zeroed bytes. Any function but `finish` may be NULL. */
struct view {
	struct cli_option option; /* chooses it; a setter stores its argument into the state */
	const char *title;        /* for one that no option chooses */
	const struct cli_option *own_options;
	unsigned int takes; /* enum modifier */
	enum grouping default_grouping;
	bool needs_stacks;
	bool needs_ends;        /* of stacks, in the totals; they come with the stacks too */
	bool takes_every_event; /* it does not add weights up, so it may see several events */
	size_t size;

	/* Checks the query, and may adjust it, before anything is read. */
	bool (*prepare)(void *state, struct query *query, struct error *error);
	void (*add_samples)(void *state, struct report *report, const struct sample *samples,
			    size_t count);
	/* Times count from the start, and series are the model's. Returns whether it was of use. */
	bool (*add_reading)(void *state, struct report *report,
			    const struct trace_reading *reading);
	/* A recording that is still going on has delivered more; see live.h. */
	void (*refresh)(void *state, struct report *report);
	bool (*finish)(void *state, struct report *report, struct error *error);
	void (*deinit)(void *state);
};

static inline bool query_needs_stacks(const struct query *query)
{
	return query->view->needs_stacks || query->filter.focus_text || query->by == BY_FUNCTION;
}

extern const struct view *const views[];
extern const size_t view_count;

extern const struct view diff_functions_view;
extern const struct view diff_stacks_view;
extern const struct view diff_folded_view;
extern const struct view diff_counters_view;
extern const struct view page_view;
extern const struct view pprof_view;
extern const struct view speedscope_view;

extern const struct view summary_view;
extern const struct view info_view;
extern const struct view threads_view;
extern const struct view modules_view;
extern const struct view top_view;
extern const struct view stacks_view;
extern const struct view folded_view;
extern const struct view samples_view;
extern const struct view histogram_view;
extern const struct view readings_view;
extern const struct view counters_view;
extern const struct view mon_view;
extern const struct view iostat_view;

/* `add_samples` and `deinit` for a view whose state starts with a tally of stacks by group. */
void view_tally_stacks(void *state, struct report *report, const struct sample *samples,
		       size_t count);
void view_free_tally(void *state);

/* Says, in text, that `count` of something were trimmed, and how to see them. */
void view_note_trimmed(struct report *report, size_t count, const char *plural);
