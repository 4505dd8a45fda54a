#include "report/diff/baseline.h"

#include "common/log.h"

static void forget_modules(struct symbolizer *symbolizer)
{
	struct symbolizer used = { .modules = symbolizer->modules };

	symbolizer_deinit(&used);
	memset(&symbolizer->modules, 0, sizeof(symbolizer->modules));
}

static bool has_gaps(const struct report *base)
{
	const uint64_t *gaps = base->totals.gaps;

	return gaps[TRACE_GAP_LOST_SAMPLES] || gaps[TRACE_GAP_THROTTLED] ||
	       gaps[TRACE_GAP_UNOBSERVED] || gaps[TRACE_GAP_LOST_READINGS] ||
	       totals_has_many_skipped(&base->totals);
}

bool baseline_is_incomplete(const struct report *base)
{
	return has_gaps(base) || base->totals.is_unfinished || base->totals.is_damaged;
}

bool baseline_read(struct report *base, struct report *new, const struct view *view, void *state,
		   struct error *error)
{
	struct query *query = new->query;
	const struct query asked = *query;

	*base = (struct report){ .query = query, .event = NO_EVENT };
	model_init(&base->model);
	/* The query is borrowed, and forgets what it knew by the ids of the other model. */
	vector_deinit(&query->filter.focus_of_function);
	vector_deinit(&query->filter.focus_of_stack);
	forget_modules(&query->symbolizer);
	query->traces = (string_vector){ (char **)&asked.diff_base, 1, 1 };
	query->view = view;
	query->view_state = state;

	bool succeeded = report_read(base, error);

	query->traces = asked.traces;
	query->view = asked.view;
	query->view_state = asked.view_state;
	new->totals.is_damaged |= base->totals.is_damaged;
	if (has_gaps(base))
		log_error("warning: %s has gaps, so its figures are too low; rep %s says which",
			  query->diff_base, query->diff_base);
	return succeeded;
}

void baseline_deinit(struct report *base)
{
	model_deinit(&base->model);
}
