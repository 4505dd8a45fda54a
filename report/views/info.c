#include "report/views/info.h"

#include <time.h>

#include "common/clock.h"
#include "report/views/view.h"

#define UNKNOWN "unknown"

/* These always have a row; other facts follow them. */
static const char *const usual_facts[] = { "rate_hz", "backend", "kernel_sampled", "cpufreq_source",
					   "arch",    "kernel",  "cpu_model",      "rec_version" };

const char *info_start_time(struct report *report)
{
	const struct trace_wall_clock *start = &report->totals.start;
	time_t local = (time_t)(start->unix_us / US_PER_S) + start->utc_offset_s;
	int minutes = start->utc_offset_s / 60;
	char date[64];
	struct tm fields;

	if (!start->unix_us || !gmtime_r(&local, &fields) ||
	    !strftime(date, sizeof(date), "%FT%T", &fields))
		return UNKNOWN;

	AUTO_FREE char *text = string_format("%s%c%02d:%02d", date, minutes < 0 ? '-' : '+',
					     abs(minutes) / 60, abs(minutes) % 60);

	return model_text(&report->model, text);
}

const char *info_events(struct report *report)
{
	AUTO_VECTOR byte_buffer names = { 0 };

	vector_for_each (event, &report->model.events) {
		if (event_is_wait(event) || (event->is_secondary && !event->sample_count))
			continue;
		buffer_put(&names, ",", names.count > 0);
		buffer_put(&names, event->name, strlen(event->name));
	}
	vector_push(&names, 0);
	return names.count > 1 ? model_text(&report->model, (char *)names.items) : "none";
}

static void put(struct output *output, const char *key, struct cell value)
{
	output_row(output, (struct cell[]){ cell_text(key), value });
}

static bool is_usual(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual_facts); i++) {
		if (!strcmp(key, usual_facts[i]))
			return true;
	}
	return false;
}

static void put_facts(struct report *report)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual_facts); i++)
		put(&report->output, usual_facts[i],
		    cell_text(model_fact(&report->model, usual_facts[i], UNKNOWN)));
	vector_for_each (fact, &report->model.facts) {
		if (!is_usual(fact->key))
			put(&report->output, fact->key, cell_text(fact->value));
	}
}

static bool finish(void *state, struct report *report, struct error *error)
{
	static const struct column columns[] = { { "key" }, { "value", COLUMN_SHRINKS } };
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct totals *totals = &report->totals;
	struct output *output = &report->output;

	output_begin(output, &table);
	put(output, "samples", cell_integer(totals->samples));
	put(output, "lost", cell_integer(totals->gaps[TRACE_GAP_LOST_SAMPLES]));
	put(output, "throttled", cell_integer(totals->gaps[TRACE_GAP_THROTTLED]));
	put(output, "complete", cell_integer(totals->ends[STACK_END_ROOT]));
	put(output, "finished", cell_text(totals->is_unfinished ? "no" : "yes"));
	put(output, "duration_s", cell_decimal((double)totals->duration_us / US_PER_S, 3));
	put(output, "start_time", cell_text(info_start_time(report)));
	put(output, "event", cell_text(info_events(report)));
	put_facts(report);
	put(output, "truncated", cell_integer(totals->ends[STACK_END_TRUNCATED]));
	put(output, "skipped", cell_integer(totals->gaps[TRACE_GAP_SKIPPED_SAMPLES]));
	put(output, "lost_records", cell_integer(totals->gaps[TRACE_GAP_LOST_RECORDS]));
	put(output, "gaps_s",
	    cell_decimal((double)totals->gaps[TRACE_GAP_UNOBSERVED] / US_PER_S, 3));
	put(output, "damaged", cell_text(totals->is_damaged ? "yes" : "no"));
	put(output, "recordings", cell_integer(report->model.recording_count));
	output_end(output);
	return true;
}

const struct view info_view = {
	.option = { "", "info", .help = "what was recorded, where, and how well" },
	.needs_ends = true,
	.finish = finish,
};
