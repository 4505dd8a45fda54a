/* What every view says on standard error about the data under it. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "report/views/view.h"

#define NOTABLE_UNSAMPLED_PERIODS 20
#define NOTABLE_UNSAMPLED_PERCENT 10

static void warn_of_gaps(const struct totals *totals)
{
	const uint64_t *gaps = totals->gaps;
	uint64_t lost = gaps[TRACE_GAP_LOST_SAMPLES];
	uint64_t skipped = gaps[TRACE_GAP_SKIPPED_SAMPLES];

	if (lost)
		log_error("warning: %" PRIu64
			  " samples (%.1f%%) were lost while recording; a lower -F or a "
			  "larger --ring-size avoids that",
			  lost, 100 * (double)lost / ((double)lost + (double)totals->samples));
	if (totals_has_many_skipped(totals))
		log_error("warning: the kernel skipped %" PRIu64
			  " samples (%.1f%%), as it does when its "
			  "timer is late; a lower -F avoids that",
			  skipped,
			  100 * (double)skipped / ((double)skipped + (double)totals->samples));
	if (gaps[TRACE_GAP_LOST_RECORDS])
		log_error("warning: %" PRIu64
			  " records of mappings and threads were lost while recording, so "
			  "CPU times are unknown, waits may be off, and some stacks may be "
			  "incomplete",
			  gaps[TRACE_GAP_LOST_RECORDS]);
	if (gaps[TRACE_GAP_THROTTLED])
		log_error("warning: the kernel throttled sampling %" PRIu64
			  " times, so samples are missing; a "
			  "lower -F avoids that",
			  gaps[TRACE_GAP_THROTTLED]);
	if (gaps[TRACE_GAP_UNOBSERVED])
		log_error("warning: the recording has gaps of %.1f ms in all",
			  (double)gaps[TRACE_GAP_UNOBSERVED] / US_PER_MS);
	if (gaps[TRACE_GAP_LOST_READINGS])
		log_error("warning: %" PRIu64 " readings were lost while recording",
			  gaps[TRACE_GAP_LOST_READINGS]);
}

/*
 * A thread's first sample comes after a whole period of its CPU time, so what is left over at its
 * end has none. Events of CPUs have no such rest, which then shows in the number of samples.
 */
static void warn_of_short_threads(const struct report *report)
{
	if (report->event == NO_EVENT || report->has_rescaled || !report->query->view->add_samples)
		return;

	const struct event *event = &report->model.events.items[report->event];
	uint64_t period_us = event->period_ns / NS_PER_US;
	uint64_t sampled_us = event->sample_count * period_us;
	uint64_t cpu_us = 0;
	uint64_t rest_us = 0;

	if (!period_us)
		return;
	vector_for_each (task, &report->model.tasks) {
		cpu_us += task->cpu_us;
		rest_us += task->cpu_us % period_us;
	}
	rest_us = MIN(rest_us, report->totals.cpu_us - MIN(report->totals.cpu_us, sampled_us));
	if (rest_us >= NOTABLE_UNSAMPLED_PERIODS * period_us &&
	    100 * rest_us >= NOTABLE_UNSAMPLED_PERCENT * cpu_us)
		log_error("warning: about %.0f%% of the CPU time has no samples, because threads "
			  "ran too "
			  "briefly for the rate; --threads has their time, and a higher -F or rec "
			  "-c samples them",
			  100 * (double)rest_us / (double)cpu_us);
}

static void warn_of_hidden_program(const struct report *report)
{
	const char *name = model_fact(&report->model, "hidden_program", NULL);

	if (name)
		log_error("warning: programs that are setuid, setgid or unreadable are missing, "
			  "with their children; the first was %s",
			  name);
}

char *report_list_other_events(const struct report *report)
{
	const struct model *model = &report->model;
	byte_buffer list = { 0 };

	vector_for_each (event, &model->events) {
		if (!event->sample_count || event_is_wait(event) ||
		    event - model->events.items == report->event)
			continue;
		buffer_put(&list, ", ", list.count ? 2 : 0);
		buffer_put(&list, event->name, strlen(event->name));
	}
	vector_push(&list, 0);
	return (char *)list.items;
}

static void warn_of_selection(const struct report *report)
{
	const struct query *query = report->query;
	const struct filter *filter = &query->filter;
	AUTO_FREE char *others = report_list_other_events(report);
	bool is_filtered = filter_is_given(filter) || filter->event;

	if (query->view->add_samples && filter->event && report->event == NO_EVENT)
		log_error("nothing matches --event %s; the trace has %s", filter->event,
			  *others ? others : "no samples");
	else if (is_filtered && !report->selected_rows)
		log_error("nothing matches the filters");
	else if (query->view->add_samples && !report->totals.samples && query->show == SHOW_CPU)
		log_error("the trace has no samples");
	else if (query->show != SHOW_CPU && !report->selected_rows)
		log_error("the trace has no such waits");
	else if (query->view == &readings_view && !report->selected_rows)
		log_error("the trace has no readings");
	if (*others && !filter->event && report->event != NO_EVENT && query->view->add_samples &&
	    !query->view->takes_every_event)
		log_error("this shows %s; --event shows one of the others: %s",
			  report->model.events.items[report->event].name, others);
}

static void warn_of_clock(const struct report *report)
{
	const char *mismatch = model_fact(&report->model, "cpufreq_mismatch", NULL);

	if (mismatch)
		log_error("warning: frequencies are the requested ones, and the measured clock "
			  "differed in %s; --readings has both",
			  mismatch);
}

/* What lperf does not report was taken from /proc, or from when a sample arrived. */
static void warn_of_lperf(const struct report *report)
{
	const struct query *query = report->query;
	const char *left_out = model_fact(&report->model, "threads_left_out", NULL);
	const char *view = query->view->option.names ? query->view->option.names : "";
	bool lists_samples = !strcmp(view, "samples");

	if (left_out)
		log_error("warning: %s threads were not sampled, because lperf takes 10 at once",
			  left_out);
	if (model_fact(&report->model, "sample_cpus", NULL) &&
	    (lists_samples || query->filter.cpus.count || query->by == BY_CPU ||
	     !strcmp(view, "hist")))
		log_error(
			"each sample's CPU, and so its MHz, is approximate: lperf reports none, so "
			"it is where /proc last saw the thread");
	if (model_fact(&report->model, "sample_times", NULL) &&
	    (lists_samples || filter_has_time(&query->filter)))
		log_error(
			"sample times are approximate: lperf used another clock, so they are when "
			"the samples arrived");
}

static void warn_of_waits(const struct report *report)
{
	const struct model *model = &report->model;
	uint32_t count = model_count_fact(model, "off_cpu");

	if (report->query->show == SHOW_CPU)
		return;
	if (count < model->recording_count)
		log_error("warning: this shows only %" PRIu32
			  " of the merged traces; the others have no waits",
			  count);
	if (report->query->view->needs_stacks &&
	    !strcmp(model_fact(model, "off_cpu", ""), "durations"))
		log_error("the waits in this trace have no stacks; recording those needs root or "
			  "CAP_PERFMON");
}

void report_warn(const struct report *report)
{
	if (report->model.recording_count > 1)
		log_error("merged %" PRIu32 " traces, one after the other%s",
			  report->model.recording_count,
			  report->has_rescaled
				  ? "; their rates differ, so samples are scaled to the first one's"
				  : "");
	warn_of_gaps(&report->totals);
	warn_of_short_threads(report);
	warn_of_hidden_program(report);
	warn_of_clock(report);
	warn_of_lperf(report);
	warn_of_selection(report);
	warn_of_waits(report);
}
