#include "report/views/view.h"

#include "report/groups.h"
#include "report/tally.h"

#define PREFETCH_DISTANCE 16

const struct view *const views[] = {
	&summary_view,       &info_view,           &threads_view,     &modules_view,
	&top_view,           &stacks_view,         &folded_view,      &samples_view,
	&histogram_view,     &readings_view,       &counters_view,    &mon_view,
	&iostat_view,        &diff_functions_view, &diff_stacks_view, &diff_folded_view,
	&diff_counters_view, &page_view,           &pprof_view,       &speedscope_view,
};

const size_t view_count = ARRAY_SIZE(views);

void view_tally_stacks(void *state, struct report *report, const struct sample *samples,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + PREFETCH_DISTANCE < count)
			tally_prefetch(state, group_of(report, &samples[i + PREFETCH_DISTANCE]),
				       samples[i + PREFETCH_DISTANCE].stack);
		tally_add(state, group_of(report, &samples[i]), samples[i].stack,
			  samples[i].weight);
	}
}

void view_free_tally(void *state)
{
	tally_deinit(state);
}

void view_note_trimmed(struct report *report, size_t count, const char *plural)
{
	const struct query *query = report->query;

	if (count && query->limit != UINT64_MAX)
		output_note(&report->output, STYLE_FAINT,
			    "(%zu more %s left out by --limit or --min-percent)", count, plural);
	else if (count)
		output_note(&report->output, STYLE_FAINT,
			    "(%zu more %s under %g%%; --min-percent 0 shows all)", count, plural,
			    query->min_percent);
}
