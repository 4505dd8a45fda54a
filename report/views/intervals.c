#include "report/views/intervals.h"

#include <sys/param.h>

#include "common/clock.h"
#include "report/live.h"
#include "report/readings.h"

#define TIME_DECIMALS 6

struct cell cell_of_total(const struct reading_total *total, double value, int decimals)
{
	if (total->state == TOTAL_KNOWN)
		return cell_decimal(value, decimals);
	return cell_text(total->state == TOTAL_UNSUPPORTED ? "<not supported>" : "<not counted>");
}

void intervals_add_time_column(struct intervals *intervals)
{
	vector_push(&intervals->columns,
		    { "time", intervals->is_split ? COLUMN_IS_NUMBER : COLUMN_IS_HIDDEN });
}

struct cell intervals_time_cell(const struct reading_totals *totals)
{
	return cell_decimal((double)totals->time_us / US_PER_S, TIME_DECIMALS);
}

void intervals_put_row(struct intervals *intervals, struct report *report, const struct cell *cells)
{
	if (!intervals->room) {
		intervals->left_out++;
		return;
	}
	intervals->room--;
	output_row(&report->output, cells);
}

static void close_table(struct intervals *intervals, struct report *report)
{
	if (report->output.table)
		output_end(&report->output);
	if (intervals->left_out)
		output_note(&report->output, STYLE_FAINT, "(%zu more rows)", intervals->left_out);
	intervals->left_out = 0;
}

static void put_totals(struct intervals *intervals, struct report *report,
		       const struct reading_totals *totals, uint64_t room)
{
	if (!report->output.table) {
		intervals->columns.count = 0;
		intervals->type->add_columns(intervals, report, totals);
		intervals->table.columns = intervals->columns.items;
		intervals->table.column_count = intervals->columns.count;
		output_begin(&report->output, &intervals->table);
	}
	intervals->room = MIN(room, report->query->limit);
	intervals->type->put_rows(intervals, report, totals);
}

static void end_interval(struct intervals *intervals, struct report *report)
{
	bool is_text = report->output.format->is_for_people;
	bool is_own_table = is_text && (intervals->is_live || intervals->type->is_always_split);
	bool is_frame = is_text && intervals->is_live &&
			(report->output.is_terminal || !intervals->type->is_always_split);

	if (!intervals->current.series.count)
		return;
	put_totals(intervals, report, &intervals->current,
		   is_frame ? live_begin_frame(report) : UINT64_MAX);
	if (is_own_table)
		close_table(intervals, report);
	reading_totals_clear(&intervals->current);
}

static time_t local_clock_at(const struct report *report, uint64_t time_us)
{
	const struct trace_wall_clock *start = &report->totals.latest_start;

	if (!start->unix_us)
		return 0;
	return (time_t)((start->unix_us + time_us - start->time_us) / US_PER_S) +
	       start->utc_offset_s;
}

bool intervals_add_reading(void *state, struct report *report, const struct trace_reading *reading)
{
	struct intervals *intervals = state;
	const char *meter = intervals->type->meter;
	uint64_t length_us = report->query->interval_ns / NS_PER_US;
	uint64_t middle_us = reading->time_us - MIN(reading->time_us, reading->span_us / 2);
	uint64_t key = length_us ? middle_us / length_us : reading->time_us;

	if (strncmp(report->model.series.items[reading->series].meter, meter, strlen(meter)) != 0 ||
	    !reading_is_selected(report, reading))
		return false;
	if (!intervals->whole.series.count) {
		intervals->is_live = live_is_on(report);
		intervals->is_split = intervals->is_live || report->query->interval_ns ||
				      intervals->type->is_always_split;
	}
	reading_totals_add(&intervals->whole, &report->model, reading);
	if (!intervals->is_split)
		return true;
	if (key != intervals->key)
		end_interval(intervals, report);
	intervals->key = key;
	intervals->clock = local_clock_at(report, reading->time_us);
	reading_totals_add(&intervals->current, &report->model, reading);
	return true;
}

/* A meter sends all the readings of one moment together. A longer interval may yet get more. */
void intervals_refresh(void *state, struct report *report)
{
	if (report->query->interval_ns < NS_PER_US)
		end_interval(state, report);
}

bool intervals_finish(void *state, struct report *report, struct error *error)
{
	struct intervals *intervals = state;
	const struct interval_table *type = intervals->type;
	bool owes_totals = intervals->is_live && report->output.format->is_for_people &&
			   !report->query->interval_ns && !type->is_always_split;

	if (!model_has_meter(&report->model, type->meter) &&
	    !filter_has_time(&report->query->filter))
		return error_set(error, "the trace has no such readings; rec %s takes them",
				 type->rec_option);
	end_interval(intervals, report);
	if (!intervals->is_split || owes_totals) {
		if (owes_totals)
			live_begin_frame(report);
		intervals->is_split = !owes_totals && report->query->interval_ns;
		put_totals(intervals, report, &intervals->whole, UINT64_MAX);
	}
	close_table(intervals, report);
	if (type->add_notes)
		type->add_notes(state, report);
	return true;
}

void intervals_deinit(void *state)
{
	struct intervals *intervals = state;

	reading_totals_deinit(&intervals->whole);
	reading_totals_deinit(&intervals->current);
	vector_deinit(&intervals->columns);
}
