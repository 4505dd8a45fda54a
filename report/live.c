#include "report/live.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/interrupt.h"
#include "common/log.h"
#include "report/views/view.h"

#define PAUSE_NS (50 * NS_PER_MS)
/* rec writes a block every second, even when nothing happens. */
#define SILENCE_NS (5 * NS_PER_S)
#define CLEAR_SCREEN "\033[H\033[J"

/* A heading, the columns' names, notes and the cursor. */
#define LINES_AROUND_ROWS 6

bool live_is_on(const struct report *report)
{
	return report->query->follows ||
	       (report->live.is_piped && model_fact(&report->model, "streamed", NULL));
}

static void refresh(struct report *report)
{
	const struct query *query = report->query;

	if (report->live.has_news && query->view->refresh && live_is_on(report)) {
		query->view->refresh(query->view_state, report);
		if (report->output.pending.count)
			output_flush(&report->output);
	}
	report->live.has_news = false;
}

bool live_wait_for_more(void *context)
{
	struct report *report = context;
	struct timespec pause = clock_timespec_of(PAUSE_NS);

	refresh(report);
	nanosleep(&pause, NULL);
	/* Blocks outside --time pass unseen. */
	if (++report->live.pause_count == SILENCE_NS / PAUSE_NS &&
	    !filter_has_time(&report->query->filter))
		log_error(
			"the trace has stopped growing, so rec may have been killed; Ctrl-C ends");
	return !interrupt_has_come() && !report->output.write_errno && !report->live.is_piped;
}

/* A file is shown only once its end has been reached, however much of it there is already. */
void live_note_block(struct report *report)
{
	report->live.has_news = true;
	report->live.pause_count = 0;
	if (report->live.is_piped)
		refresh(report);
}

uint64_t live_begin_frame(struct report *report)
{
	struct output *output = &report->output;
	struct winsize size;

	if (output->is_terminal)
		output_text(output, CLEAR_SCREEN);
	else if (report->live.has_frame)
		output_text(output, "\n");
	report->live.has_frame = true;
	if (!output->is_terminal || ioctl(output->fd, TIOCGWINSZ, &size) || !size.ws_row)
		return UINT64_MAX;
	return (uint64_t)MAX(size.ws_row - LINES_AROUND_ROWS, 1);
}

void live_redraw(void *state, struct report *report)
{
	struct query *query = report->query;
	uint64_t limit = query->limit;
	struct error ignored;

	if (!report->output.format->is_for_people || !report->selected_rows)
		return;

	uint64_t room = live_begin_frame(report);

	output_note(&report->output, STYLE_FAINT, "after %.1f s",
		    (double)report->totals.duration_us / US_PER_S);
	query->limit = MIN(limit, room);
	query->view->finish(state, report, &ignored);
	query->limit = limit;
}

void live_end(struct report *report)
{
	if (report->live.has_frame && report->query->view->refresh == live_redraw)
		live_begin_frame(report);
}
