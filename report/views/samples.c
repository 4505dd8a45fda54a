#include "common/clock.h"
#include "report/folding.h"
#include "report/views/view.h"

/* A sample is never later than this in a trace, so no more than this need be held to sort them. */
#define REORDER_WINDOW_US US_PER_S
#define MAX_HELD_SAMPLES (1 << 20)

struct samples {
	VECTOR(struct sample) held;
	struct folder folder;
	uint64_t left_out;
};

static const struct column columns[] = {
	{ "time_us", COLUMN_IS_NUMBER }, { "pid", COLUMN_IS_NUMBER }, { "tid", COLUMN_IS_NUMBER },
	{ "comm", COLUMN_SHRINKS },      { "cpu", COLUMN_IS_NUMBER }, { "event", COLUMN_SHRINKS },
	{ "weight", COLUMN_IS_NUMBER },  { "mhz", COLUMN_IS_NUMBER }, { "end" },
	{ "stack", COLUMN_SHRINKS },
};

static const struct table table = { columns, ARRAY_SIZE(columns) };

static void put_sample(struct samples *state, struct report *report, const struct sample *sample)
{
	const struct model *model = &report->model;
	const struct task *task = model_task_of(model, sample->thread);

	if (report->output.row_count >= report->query->limit) {
		state->left_out++;
		return;
	}
	output_row(&report->output,
		   (struct cell[]){
			   cell_integer(sample->time_us),
			   cell_integer(model->processes.items[task->process].pid),
			   cell_integer(task->tid),
			   cell_text(model->texts.strings
					     .items[model->threads.items[sample->thread].comm]),
			   cell_integer_if(sample->cpu != TRACE_CPU_UNKNOWN, (uint64_t)sample->cpu),
			   cell_text(model->events.items[sample->event].name),
			   cell_integer(sample->weight),
			   cell_integer_if(sample->mhz, sample->mhz),
			   cell_text(stack_end_name(sample->end)),
			   cell_text(folder_fold(&state->folder, model, sample->stack)),
		   });
}

static void put_oldest(struct samples *state, struct report *report, size_t count)
{
	if (!report->output.table)
		output_begin(&report->output, &table);
	for (size_t i = 0; i < count; i++)
		put_sample(state, report, &state->held.items[i]);
	vector_splice(&state->held, 0, count, 0);
}

static void add_samples(void *view_state, struct report *report, const struct sample *samples,
			size_t count)
{
	struct samples *state = view_state;

	vector_splice(&state->held, state->held.count, 0, count);
	memcpy(state->held.items + state->held.count - count, samples, count * sizeof(*samples));
	vector_sort_by_key(&state->held);

	uint64_t newest_us = vector_last(&state->held).time_us;

	if (state->held.count > MAX_HELD_SAMPLES)
		put_oldest(state, report, state->held.count / 2);
	else if (newest_us > REORDER_WINDOW_US)
		put_oldest(state, report,
			   vector_count_up_to(&state->held, newest_us - REORDER_WINDOW_US));
}

static bool finish(void *view_state, struct report *report, struct error *error)
{
	struct samples *state = view_state;

	put_oldest(state, report, state->held.count);
	output_end(&report->output);
	view_note_trimmed(report, (size_t)state->left_out, "samples");
	return true;
}

static void deinit(void *view_state)
{
	struct samples *state = view_state;

	vector_deinit(&state->held);
	folder_deinit(&state->folder);
}

const struct view samples_view = {
	.option = { "", "samples", .help = "every sample, in time order" },
	.takes = TAKES_FILTERS | TAKES_LIMIT | TAKES_LINES | TAKES_SHOW,
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.takes_every_event = true,
	.size = sizeof(struct samples),
	.add_samples = add_samples,
	.finish = finish,
	.deinit = deinit,
};
