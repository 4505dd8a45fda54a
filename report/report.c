#include "report/report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/interrupt.h"
#include "common/log.h"
#include "format/read_ahead.h"
#include "report/live.h"
#include "report/progress.h"
#include "report/selector.h"
#include "report/views/view.h"

/* A wait is recorded at its end, a long one in parts. */
#define LONGEST_WAIT_PART_US (5 * US_PER_S)

struct input {
	const char *name;
	struct trace_reader *reader;
	struct read_ahead *ahead; /* or NULL */
	struct trace_position position;
	struct progress progress;
	bool has_recording;
};

static void add_chosen_time(struct totals *totals, const struct selector *selector,
			    uint64_t duration_us)
{
	uint64_t to_us = MIN(selector->window.to_us, duration_us);

	if (selector->window.from_us >= to_us)
		return;
	if (!totals->chosen_to_us)
		totals->chosen_from_us = selector->offset_us + selector->window.from_us;
	totals->chosen_to_us = selector->offset_us + to_us;
}

static bool end_recording(struct report *report, struct selector *selector,
			  const struct input *input, struct error *error)
{
	uint64_t duration_us = report->totals.duration_us - selector->offset_us;

	if (!input->has_recording)
		return true;
	selector_end_recording(selector, duration_us);
	add_chosen_time(&report->totals, selector, duration_us);
	return duration_us < selector->window.ambiguous_us ||
	       error_set(error,
			 "the time of day in --time may be before it or within it; give both "
			 "ends as times of day");
}

static bool start_recording(struct report *report, struct selector *selector, struct input *input,
			    struct error *error)
{
	struct trace_wall_clock clock = input->position.segment->wall_clock;
	uint64_t start_us = input->position.start_us;

	if (!end_recording(report, selector, input, error))
		return false;
	model_start_recording(&report->model);
	selector->start_us = start_us;
	selector->offset_us = report->totals.duration_us;
	input->has_recording = true;
	report->totals.latest_start = (struct trace_wall_clock){
		selector->offset_us, clock.unix_us ? clock.unix_us + start_us - clock.time_us : 0,
		clock.utc_offset_s
	};
	if (report->model.recording_count == 1)
		report->totals.start = report->totals.latest_start;
	if (!filter_time_window(&report->query->filter, &clock, start_us, selector->offset_us,
				&selector->window, error))
		return false;

	/* A wait, or an amount that a meter read, is stored after the time that it covers. */
	uint64_t delay_us = report->query->view->add_reading  ? FOREVER
			    : report->query->show == SHOW_CPU ? 0
							      : LONGEST_WAIT_PART_US;

	trace_reader_narrow(input->reader, clock_after(start_us, selector->window.from_us),
			    clock_after(start_us, clock_after(selector->window.to_us, delay_us)));
	return true;
}

static bool read_input(struct report *report, struct selector *selector, struct input *input,
		       struct error *error)
{
	for (;;) {
		enum trace_step step =
			input->ahead ? read_ahead_next(input->ahead, &input->position, error)
				     : trace_reader_next(input->reader, &input->position, error);

		if (step == TRACE_STEP_FAILED || (step == TRACE_STEP_RECORDING &&
						  !start_recording(report, selector, input, error)))
			return error_wrap(error, "cannot read %s", input->name);
		/* Not between the rows of a table that is being shown. */
		if (!report->query->follows &&
		    !(report->output.is_terminal && report->output.table))
			progress_show(&input->progress, input->position.bytes_read);
		if (input->has_recording)
			report->totals.duration_us = selector->offset_us + input->position.end_us -
						     input->position.start_us;
		if (step == TRACE_STEP_DONE)
			return end_recording(report, selector, input, error) ||
			       error_wrap(error, "cannot read %s", input->name);
		if (step == TRACE_STEP_BLOCK) {
			selector_take_block(selector, input->position.segment,
					    input->position.starts_segment);
			live_note_block(report);
		}
		if (step == TRACE_STEP_DAMAGE)
			log_error("warning: %s: %s", input->name, error->text);
		if (step == TRACE_STEP_CUT_SHORT)
			log_error("warning: %s is unfinished: it was cut short, or rec was killed "
				  "or is still "
				  "running; this shows it up to its last whole block",
				  input->name);
		report->totals.is_damaged |= step == TRACE_STEP_DAMAGE;
		report->totals.is_unfinished |= step == TRACE_STEP_CUT_SHORT;
	}
}

static enum trace_detail detail_for(const struct query *query)
{
	if (query->is_by_address)
		return TRACE_LEAF_OFFSETS;
	return query_needs_stacks(query) || query->view->needs_ends ? TRACE_STACKS
								    : TRACE_NO_STACKS;
}

static bool read_trace(struct report *report, struct selector *selector, const char *path,
		       struct error *error)
{
	bool is_stdin = !strcmp(path, "-");
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct input input = { .name = is_stdin ? "standard input" : path };
	struct stat status;

	if (fd < 0)
		return error_set(error, "cannot read %s: %m", input.name);
	if (isatty(fd))
		return error_usage(error, "%s is a terminal; name a trace, or pipe one in",
				   input.name);
	/* Ctrl-C reaches the `rec` at the other end of a pipe too, which then sends the rest. */
	if (is_stdin || report->query->follows)
		interrupt_catch_first();
	report->live.is_piped = !fstat(fd, &status) && !S_ISREG(status.st_mode);
	input.progress = progress_start(input.name, fd);
	input.reader = trace_reader_create(
		fd, (struct trace_reader_options){
			    .detail = detail_for(report->query),
			    .wait_for_more = report->query->follows ? live_wait_for_more : NULL,
			    .context = report });
	/* Waiting for more redraws the view, which no other thread may do. */
	if (!report->query->follows)
		input.ahead = read_ahead_create(input.reader);

	bool succeeded = read_input(report, selector, &input, error);

	progress_end(&input.progress);
	read_ahead_destroy(input.ahead);
	trace_reader_destroy(input.reader);
	return succeeded;
}

bool report_check_waits(const struct report *report, enum shown_time show, struct error *error)
{
	const string_vector *traces = &report->query->traces;
	uint32_t count = model_count_fact(&report->model, "off_cpu");

	if (show != SHOW_CPU && !count)
		return error_set(error, "%s has no waits; record it with rec --off-cpu",
				 traces->count == 1 && strcmp(*traces->items, "-") != 0
					 ? *traces->items
					 : "the trace");
	if (show == SHOW_WALL && count < report->model.recording_count)
		return error_set(error,
				 "--show wall needs waits in each of the merged traces; record "
				 "them all with rec --off-cpu");
	return true;
}

static bool check_shown_time(const struct report *report, struct error *error)
{
	const struct model *model = &report->model;

	if (!report_check_waits(report, report->query->show, error))
		return false;
	if (report->query->show == SHOW_WALL && report->event != NO_EVENT &&
	    model->events.items[report->event].kind != TRACE_EVENT_CLOCK)
		return error_set(error,
				 "--show wall adds up times, and %s is no time; sample cpu-clock",
				 model->events.items[report->event].name);
	return true;
}

bool report_read(struct report *report, struct error *error)
{
	CLEANUP(selector_deinit) struct selector selector = { 0 };

	selector_init(&selector, report);
	vector_for_each (path, &report->query->traces) {
		if (!read_trace(report, &selector, *path, error))
			return false;
	}
	live_end(report);
	return check_shown_time(report, error);
}

const char *report_unit(const struct report *report)
{
	if (report->query->show != SHOW_CPU && !report->query->is_unweighted)
		return "µs";
	if (report->event == NO_EVENT || report->query->is_unweighted)
		return "samples";

	const struct event *event = &report->model.events.items[report->event];

	return event->kind == TRACE_EVENT_CLOCK ? "samples" : event->name;
}
