/* One HTML file: the markup, style and script of `assets/`, and then the data. */
#include "report/page/page.h"

#include <sys/param.h>

#include "report/views/view.h"

static const uint8_t shell[] = {
#include "page_shell.inc"
};

/* The page switches between the kinds of time itself, except in a diff. */
static bool prepare(void *state, struct query *query, struct error *error)
{
	struct page *page = state;

	page->first_shown = query->show;
	if (!query->diff_base) {
		query->show = SHOW_CPU;
		query->with_waits = true;
	}
	return true;
}

static void add_running(struct page *page, const struct report *report, struct slice_cell cell,
			uint32_t mhz)
{
	cell.layer = LAYER_RUNNING;
	cells_add(&page->cells, cell);
	/* As in --hist cpufreq, idle CPUs are left out. Key 0 is the unknown. */
	cell.layer = LAYER_CLOCK;
	cell.key = mhz ? mhz / PAGE_SLOT_MHZ + 1 : 0;
	if (report->model.tasks.items[cell.task].tid)
		cells_add(&page->cells, cell);
}

/* A whole wait counts once, at its end, under the number of bits in its length. */
static void count_wait(struct page *page, struct slice_cell *wait)
{
	struct slice_cell cell = *wait;

	cell.layer = wait->layer == LAYER_BLOCKED ? LAYER_BLOCKED_LENGTHS : LAYER_RUNNABLE_LENGTHS;
	cell.key = wait->weight ? 64 - (uint32_t)__builtin_clzll(wait->weight) : 0;
	cell.from_us = cell.to_us;
	cell.weight = 1;
	cells_add(&page->cells, cell);
	wait->weight = 0;
}

static void add_wait(struct page *page, const struct event *event, struct slice_cell cell)
{
	struct slice_cell *wait = &page->open_waits.items[cell.task];

	cell.layer = event->kind == TRACE_EVENT_BLOCKED ? LAYER_BLOCKED : LAYER_RUNNABLE;
	cell.from_us -= MIN(cell.from_us, cell.weight);
	cell.to_us -= cell.to_us > cell.from_us;
	cells_add(&page->cells, cell);
	cell.weight += wait->weight;
	*wait = cell;
	if (!event->is_secondary)
		count_wait(page, wait);
}

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	struct page *page = state;

	evidence_add_samples(&page->evidence, report, samples, count);
	if (report->query->diff_base)
		compared_side_add(&page->side, report, samples, count);
	vector_extend(&page->open_waits, report->model.tasks.count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		const struct event *event = &report->model.events.items[sample->event];
		struct slice_cell cell = {
			.from_us = sample->time_us,
			.to_us = sample->time_us,
			.weight = sample->weight,
			.task = report->model.threads.items[sample->thread].task,
			.key = sample->stack,
		};

		if (event_is_wait(event))
			add_wait(page, event, cell);
		else
			add_running(page, report, cell, sample->mhz);
	}
}

static bool add_reading(void *state, struct report *report, const struct trace_reading *reading)
{
	struct page *page = state;

	if (curves_add(&page->curves, report, reading))
		cells_cover(&page->cells, reading->time_us, reading->time_us + 1);
	return evidence_add_reading(&page->evidence, report, reading);
}

static void put_base64(struct output *output, const byte_buffer *bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < bytes->count; at += 3) {
		size_t size = MIN(bytes->count - at, 3);
		uint32_t bits = 0;
		char text[] = "====";

		for (size_t i = 0; i < size; i++)
			bits |= (uint32_t)bytes->items[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= size; i++)
			text[i] = digits[bits >> (18 - 6 * i) & 0x3f];
		output_text(output, text);
	}
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct page *page = state;
	struct output *output = &report->output;
	AUTO_VECTOR byte_buffer packed = { 0 };

	if (!report_check_waits(report, page->first_shown, error))
		return false;
	if (report->query->diff_base &&
	    !comparison_make(&page->comparison, report, &page->side, error))
		return false;
	vector_for_each (wait, &page->open_waits) {
		if (wait->weight)
			count_wait(page, wait);
	}
	if (!filter_has_time(&report->query->filter))
		cells_cover(&page->cells, 0, report->totals.duration_us);
	cells_merge(&page->cells, MOST_SLICES);
	if (!page_pack_data(page, report, &packed, error))
		return false;
	/* No text of the trace's is ever markup: it is all inside the base64. */
	output_bytes(output, shell, sizeof(shell));
	output_text(output, "<script type=\"text/plain\" id=\"data\">");
	put_base64(output, &packed);
	output_text(output, "</script>\n");
	return true;
}

static void deinit(void *state)
{
	struct page *page = state;

	vector_deinit(&page->open_waits);
	cells_deinit(&page->cells);
	curves_deinit(&page->curves);
	evidence_deinit(&page->evidence);
	compared_side_deinit(&page->side);
	comparison_deinit(&page->comparison);
}

const struct view page_view = {
	.title = "the HTML page",
	.takes = TAKES_PROFILE & ~(TAKES_TRIMMING | TAKES_UNWEIGHTED),
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.size = sizeof(struct page),
	.prepare = prepare,
	.add_samples = add_samples,
	.add_reading = add_reading,
	.finish = finish,
	.deinit = deinit,
};
