/* One screen: what was recorded and how well, where the time went, and what to look at next. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "report/findings.h"
#include "report/views/histogram.h"
#include "report/views/info.h"
#include "report/views/threads.h"
#include "report/views/top.h"
#include "report/views/view.h"

#define THREADS_SHOWN 5
#define FUNCTIONS_SHOWN 10

struct summary {
	struct tally stacks;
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

	view_tally_stacks(&summary->stacks, report, samples, count);
	thread_counts_add(&summary->threads, report, samples, count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (!sample->mhz)
			continue;
		summary->lowest_mhz = summary->clocked_count++
					      ? MIN(summary->lowest_mhz, sample->mhz)
					      : sample->mhz;
		summary->highest_mhz = MAX(summary->highest_mhz, sample->mhz);
		summary->mhz_sum += sample->mhz;
	}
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
	const char *rate = model_fact(&report->model, "rate_hz", NULL);
	uint64_t unwound = totals->samples - totals->ends[STACK_END_FRAME_POINTERS] -
			   totals->ends[STACK_END_NO_STACK];
	AUTO_FREE char *stacks =
		unwound ? string_format("%.1f%% complete stacks",
					floor(1000 * (double)totals->ends[STACK_END_ROOT] /
					      (double)unwound) /
						10)
			: string_copy(totals->ends[STACK_END_FRAME_POINTERS]
					      ? "call chains of unknown completeness"
					      : "no stacks");

	output_note(&report->output, STYLE_PLAIN,
		    "Samples: %" PRIu64 " of %s%s%s%s, %" PRIu64 " lost, %s",
		    summary->threads.total, report->model.events.items[report->event].name,
		    rate ? " at " : "", rate ? rate : "", rate ? " Hz" : "",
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

static void put_profile(struct summary *summary, struct report *report)
{
	struct output *output = &report->output;
	bool has_limit = report->query->limit != UINT64_MAX;

	output_text(output, "\n");

	size_t left_out = thread_counts_put(&summary->threads, report,
					    has_limit ? UINT64_MAX : THREADS_SHOWN);

	if (left_out)
		output_note(output, STYLE_FAINT, "(%zu more in --threads)", left_out);
	output_text(output, "\n");
	left_out = top_put(&summary->stacks, report, has_limit ? UINT64_MAX : FUNCTIONS_SHOWN);
	if (left_out)
		output_note(output, STYLE_FAINT, "(%zu more in --top)", left_out);
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct summary *summary = state;
	struct output *output = &report->output;
	CLEANUP(string_vector_deinit) string_vector findings = { 0 };

	tally_sort(&summary->stacks);
	put_recording(report);
	if (report->event != NO_EVENT)
		put_quality(summary, report);
	if (summary->threads.total)
		put_profile(summary, report);
	findings_collect(report, &summary->stacks, &findings);
	output_text(output, "\n");
	vector_for_each (finding, &findings)
		output_note(output, STYLE_WARM, "* %s", *finding);
	output_note(output, STYLE_PLAIN, "More: %s%s%s--info",
		    summary->threads.total
			    ? "--stacks --top --threads --folded --samples --modules "
			    : "",
		    summary->clocked_count ? "--hist cpufreq " : "",
		    report->model.series.count ? "--readings " : "");
	return true;
}

static void deinit(void *state)
{
	struct summary *summary = state;

	tally_deinit(&summary->stacks);
	thread_counts_deinit(&summary->threads);
}

const struct view summary_view = {
	.title = "the summary",
	.takes = TAKES_PROFILE,
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.size = sizeof(struct summary),
	.add_samples = add_samples,
	.finish = finish,
	.deinit = deinit,
};
