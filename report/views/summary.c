/* One screen: what was recorded and how well, where the time went, and what to look at next. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/mon_series.h"
#include "report/activity.h"
#include "report/counter_rows.h"
#include "report/findings.h"
#include "report/views/histogram.h"
#include "report/views/info.h"
#include "report/views/threads.h"
#include "report/views/top.h"
#include "report/views/view.h"

/* On a terminal of this size, the tables shrink to make room for findings. */
#define SCREEN_COLUMNS 80
#define SCREEN_LINES 30
#define OTHER_LINES 15
#define MOST_THREADS 5
#define MOST_FUNCTIONS 10
#define FEWEST_ROWS 6
#define PLOT_BARS 50

struct summary {
	struct evidence evidence;
	struct activity activity;
	struct thread_counts threads;
	uint64_t clocked_count; /* of samples whose clock speed is known */
	uint64_t mhz_sum;
	uint32_t lowest_mhz;
	uint32_t highest_mhz;
};

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	struct summary *summary = state;

	evidence_add_samples(&summary->evidence, report, samples, count);
	activity_add(&summary->activity, report, samples, count);
	thread_counts_add(&summary->threads, report, samples, count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (!sample->mhz || event_is_wait(&report->model.events.items[sample->event]))
			continue;
		summary->lowest_mhz = summary->clocked_count++
					      ? MIN(summary->lowest_mhz, sample->mhz)
					      : sample->mhz;
		summary->highest_mhz = MAX(summary->highest_mhz, sample->mhz);
		summary->mhz_sum += sample->mhz;
	}
}

static bool add_reading(void *state, struct report *report, const struct trace_reading *reading)
{
	struct summary *summary = state;

	return evidence_add_reading(&summary->evidence, report, reading);
}

static void put_recording(struct report *report)
{
	const struct model *model = &report->model;
	const struct totals *totals = &report->totals;
	struct output *output = &report->output;

	output_note(output, STYLE_STRONG, "Recorded %s for %.2f s at %s%s",
		    model_fact(model, "target", "unknown"), (double)totals->duration_us / US_PER_S,
		    info_start_time(report), totals->is_unfinished ? " (unfinished)" : "");
	output_note(output, STYLE_PLAIN, "Machine: %s, %s, Linux %s",
		    model_fact(model, "cpu_model", "unknown CPU"),
		    model_fact(model, "arch", "unknown"), model_fact(model, "kernel", "unknown"));
}

static void put_quality(const struct summary *summary, struct report *report)
{
	const struct totals *totals = &report->totals;
	const struct evidence *evidence = &summary->evidence;
	const char *rate = model_fact(&report->model, "rate_hz", MODEL_MIXED);
	bool has_rate = !report->has_rescaled && strcmp(rate, MODEL_MIXED) != 0;
	uint64_t unwound = evidence->stack_count - evidence->ends[STACK_END_FRAME_POINTERS] -
			   evidence->ends[STACK_END_NO_STACK];
	AUTO_FREE char *stacks =
		unwound ? string_format("%.1f%% complete stacks",
					floor(1000 * (double)evidence->ends[STACK_END_ROOT] /
					      (double)unwound) /
						10)
			: string_copy(evidence->ends[STACK_END_FRAME_POINTERS]
					      ? "call chains of unknown completeness"
					      : "no stacks");

	output_note(&report->output, STYLE_PLAIN,
		    "Samples: %" PRIu64 " of %s%s%s%s, %" PRIu64 " lost, %s", evidence->stack_count,
		    report->model.events.items[report->event].name, has_rate ? " at " : "",
		    has_rate ? rate : "", has_rate ? " Hz" : "",
		    totals->gaps[TRACE_GAP_LOST_SAMPLES], stacks);
	if (summary->clocked_count)
		output_note(&report->output, STYLE_PLAIN,
			    "Clock:   %" PRIu64 " MHz on average, %" PRIu32 " to %" PRIu32 " (%s)",
			    summary->mhz_sum / summary->clocked_count, summary->lowest_mhz,
			    summary->highest_mhz, histogram_clock_origin(report));
	else
		output_note(&report->output, STYLE_PLAIN, "Clock:   unknown (%s)",
			    histogram_clock_origin(report));
}

static void put_activity(struct summary *summary, struct report *report)
{
	const size_t text_columns = SCREEN_COLUMNS - PLOT_BARS;
	size_t width = MAX(MIN(report->output.width, SCREEN_COLUMNS), text_columns + 1);
	AUTO_FREE char *plot = activity_plot(&summary->activity, report, width - text_columns);

	if (plot)
		output_note(&report->output, STYLE_PLAIN, "Busy:    %s", plot);
}

static size_t count_rows_left(const string_vector *findings)
{
	size_t lines = OTHER_LINES;

	vector_for_each (finding, findings)
		lines += strlen(*finding) / (SCREEN_COLUMNS - 8) + 1;
	return SCREEN_LINES - MIN(lines, SCREEN_LINES - FEWEST_ROWS);
}

static void put_profile(struct summary *summary, struct report *report, size_t rows)
{
	size_t threads = MIN(MOST_THREADS, rows / 3);
	size_t functions = MIN(MOST_FUNCTIONS, rows - MIN(threads, report->model.tasks.count));
	struct output *output = &report->output;
	bool has_limit = report->query->limit != UINT64_MAX;

	output_text(output, "\n");

	size_t left_out =
		thread_counts_put(&summary->threads, report, has_limit ? UINT64_MAX : threads);

	if (left_out)
		output_note(output, STYLE_FAINT, "(%zu more in %s)", left_out,
			    report->query->show == SHOW_CPU ? "--threads" : "--stacks");
	output_text(output, "\n");
	left_out = top_put(&summary->evidence.stacks, report, has_limit ? UINT64_MAX : functions);
	if (left_out)
		output_note(output, STYLE_FAINT, "(%zu more in --top)", left_out);
}

static bool has_samples_of(const struct model *model, enum trace_event_kind kind)
{
	vector_for_each (event, &model->events) {
		if (event->kind == kind && event->sample_count)
			return true;
	}
	return false;
}

static void put_further_views(const struct summary *summary, struct report *report)
{
	const struct model *model = &report->model;
	const struct {
		bool is_supported;
		const char *options;
	} further[] = {
		{ summary->threads.total,
		  " --stacks --top --threads --folded --samples --modules" },
		{ has_samples_of(model, TRACE_EVENT_BLOCKED), " --show off|wall --hist offcpu" },
		{ has_samples_of(model, TRACE_EVENT_RUNNABLE), " --hist runqlat" },
		{ summary->clocked_count, " --hist cpufreq" },
		{ model_has_meter(model, COUNT_METER), " --counters" },
		{ model_has_meter(model, MON_METER), " --mon" },
		{ model_has_meter(model, "iostat"), " --iostat" },
		{ model->series.count, " --readings" },
		{ true, " --info -o run.html" },
	};
	AUTO_VECTOR byte_buffer options = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(further); i++) {
		if (further[i].is_supported)
			buffer_put(&options, further[i].options, strlen(further[i].options));
	}
	vector_push(&options, 0);
	output_note(&report->output, STYLE_PLAIN, "More:%s", options.items);
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct summary *summary = state;
	struct output *output = &report->output;
	CLEANUP(string_vector_deinit) string_vector findings = { 0 };

	findings_collect(&summary->evidence, report, &findings);
	put_recording(report);
	if (report->event != NO_EVENT && report->query->show != SHOW_OFF)
		put_quality(summary, report);
	if (report->query->show != SHOW_CPU)
		output_note(output, STYLE_PLAIN,
			    "Shown:   %s, in %s; a thread's samples include its waits",
			    report->query->show == SHOW_OFF ? "time off CPU" : "wall time",
			    report_unit(report));
	put_activity(summary, report);
	if (summary->threads.total)
		put_profile(summary, report, count_rows_left(&findings));
	output_text(output, "\n");
	vector_for_each (finding, &findings)
		output_note(output, STYLE_WARM, "* %s", *finding);
	put_further_views(summary, report);
	return true;
}

static void deinit(void *state)
{
	struct summary *summary = state;

	evidence_deinit(&summary->evidence);
	thread_counts_deinit(&summary->threads);
}

const struct view summary_view = {
	.title = "the summary",
	.takes = TAKES_PROFILE,
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.size = sizeof(struct summary),
	.add_samples = add_samples,
	.add_reading = add_reading,
	.finish = finish,
	.deinit = deinit,
};
