#include "report/views/threads.h"

#include "common/clock.h"
#include "report/views/view.h"
#include "report/weight.h"

struct thread_row {
	struct thread_count count;
	const struct task *task;
};

void thread_counts_add(struct thread_counts *counts, const struct report *report,
		       const struct sample *samples, size_t count)
{
	vector_extend(&counts->by_task, report->model.tasks.count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		struct thread_count *own =
			&counts->by_task.items[report->model.threads.items[sample->thread].task];

		own->samples += weight_in_samples(report, sample);
		own->weight += sample->weight;
		counts->total += sample->weight;
	}
}

void thread_counts_deinit(struct thread_counts *counts)
{
	vector_deinit(&counts->by_task);
}

static bool filters_within_threads(const struct filter *filter)
{
	return filter_has_time(filter) || filter->cpus.count || filter->focus_text;
}

bool thread_cpu_time_is_known(const struct report *report, const struct task *task)
{
	return task->has_cpu_time && !report->totals.gaps[TRACE_GAP_LOST_RECORDS] &&
	       !filters_within_threads(&report->query->filter);
}

static int compare_rows(const void *left, const void *right)
{
	const struct thread_row *a = left;
	const struct thread_row *b = right;

	if (a->count.weight != b->count.weight)
		return COMPARE(b->count.weight, a->count.weight);
	return a->task->cpu_us != b->task->cpu_us ? COMPARE(b->task->cpu_us, a->task->cpu_us)
						  : COMPARE(a->task, b->task);
}

/* Where the kernel is not sampled, a busy thread may have few samples. */
static bool is_trimmed(const struct report *report, const struct thread_row *row, size_t index,
		       uint64_t total_weight, uint64_t total_cpu_us)
{
	return query_trims(report->query, index, row->count.weight, total_weight) &&
	       (!thread_cpu_time_is_known(report, row->task) || !total_cpu_us ||
		query_trims(report->query, index, row->task->cpu_us, total_cpu_us));
}

size_t thread_counts_put(struct thread_counts *counts, struct report *report, uint64_t limit)
{
	const char *unit = report_unit(report);
	const struct column columns[] = {
		{ "pid", COLUMN_IS_NUMBER },
		{ "tid", COLUMN_IS_NUMBER },
		{ "comm", COLUMN_SHRINKS },
		{ "samples", COLUMN_IS_NUMBER },
		{ unit, strcmp(unit, "samples") ? COLUMN_IS_NUMBER | COLUMN_FOR_PEOPLE
						: COLUMN_IS_HIDDEN },
		{ "%", COLUMN_IS_NUMBER | COLUMN_FOR_PEOPLE },
		{ "cpu_ms", COLUMN_IS_NUMBER },
	};
	const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct model *model = &report->model;
	AUTO_VECTOR VECTOR(struct thread_row) rows = { 0 };
	uint64_t total_cpu_us = 0;
	size_t shown = 0;

	vector_extend(&counts->by_task, model->tasks.count);
	vector_for_each (task, &model->tasks) {
		struct thread_count count = counts->by_task.items[task - model->tasks.items];

		if (count.samples ||
		    (task->is_selected && !filters_within_threads(&report->query->filter)))
			vector_push(&rows, { count, task });
		total_cpu_us += task->cpu_us;
	}
	vector_sort(&rows, compare_rows);
	report->selected_rows += rows.count;
	output_begin(&report->output, &table);
	vector_for_each (row, &rows) {
		const struct task *task = row->task;

		if (shown == limit || is_trimmed(report, row, shown, counts->total, total_cpu_us))
			continue;
		output_row(
			&report->output,
			(struct cell[]){ cell_integer(model->processes.items[task->process].pid),
					 cell_integer(task->tid), cell_text(task->comm),
					 cell_integer(row->count.samples),
					 cell_integer(row->count.weight),
					 cell_percent(row->count.weight, counts->total),
					 thread_cpu_time_is_known(report, task)
						 ? cell_decimal((double)task->cpu_us / US_PER_MS, 1)
						 : cell_empty() });
		shown++;
	}
	output_end(&report->output);
	return rows.count - shown;
}

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	thread_counts_add(state, report, samples, count);
}

static bool finish(void *state, struct report *report, struct error *error)
{
	view_note_trimmed(report, thread_counts_put(state, report, UINT64_MAX), "threads");
	return true;
}

static void deinit(void *state)
{
	thread_counts_deinit(state);
}

const struct view threads_view = {
	.option = { "", "threads", .help = "each thread's samples and counted CPU time" },
	.takes = TAKES_FILTERS | TAKES_TRIMMING,
	.default_grouping = BY_THREAD,
	.size = sizeof(struct thread_counts),
	.add_samples = add_samples,
	.finish = finish,
	.deinit = deinit,
};
