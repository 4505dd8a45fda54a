/* The page's data: one JSON object, which `assets/data.js` reads. */
#include <inttypes.h>

#include "report/exports/gzip.h"
#include "report/outputs/json.h"
#include "report/page/outline.h"
#include "report/page/page.h"
#include "report/views/diff.h"
#include "report/views/histogram.h"
#include "report/views/view.h"
#include "report/weight.h"

/* As base64 and with the script, this stays under 5 MB; and a browser lays it out in a moment. */
#define MOST_PACKED_BYTES 3500000
#define MOST_STACKS 400000

#define FIRST_FOLDED_SHARE 2e-6
#define FEWEST_SLICES 16
#define CHANGES_SHOWN 200

/* Under --diff, stacks are the joint ones. */
static struct model *model_of_stacks(struct page *page, struct report *report)
{
	return report->query->diff_base ? &page->comparison.matching.joint : &report->model;
}

static void rename_stacks(struct cells *cells, const u32_vector *new_ids)
{
	vector_for_each (cell, &cells->all) {
		if (cell->layer < STACK_LAYERS)
			cell->key = new_ids->items[cell->key];
	}
}

/* Each layer, and the base of a diff, gets an equal part, so that long waits crowd nothing out. */
static double *weigh_stacks(const struct page *page, const struct model *model)
{
	double *shares = memory_zeroed(model->stacks.all.count, sizeof(*shares));
	double base_total = page->comparison.total.sides[SIDE_BASE].value;
	double totals[STACK_LAYERS] = { 0 };
	int parts = base_total > 0;

	vector_for_each (cell, &page->cells.all) {
		if (cell->layer < STACK_LAYERS)
			totals[cell->layer] += (double)cell->weight;
	}
	for (size_t i = 0; i < STACK_LAYERS; i++)
		parts += totals[i] > 0;
	vector_for_each (cell, &page->cells.all) {
		if (cell->layer < STACK_LAYERS && cell->weight)
			shares[cell->key] += (double)cell->weight / totals[cell->layer] / parts;
	}
	vector_for_each (change, &page->comparison.stacks)
		shares[change->id] += change->sides[SIDE_BASE].value / base_total / parts;
	return shares;
}

static void put_threads(struct report *report)
{
	const struct model *model = &report->model;
	struct output *output = &report->output;

	output_text(output, ",\"threads\":[");
	vector_for_each (task, &model->tasks) {
		output_format(output, "%s{\"tid\":%" PRIu32 ",\"name\":",
			      task == model->tasks.items ? "" : ",", task->tid);
		json_put_string(output, task->is_selected ? task->comm : "");
		output_text(output, "}");
	}
	output_text(output, "]");
}

static bool put_recording(struct page *page, struct report *report, struct error *error)
{
	struct output *output = &report->output;
	CLEANUP(string_vector_deinit) string_vector findings = { 0 };
	AUTO_FREE char *others = report_list_other_events(report);

	if (*others && report->event != NO_EVENT)
		vector_push(&findings,
			    string_format("This page shows %s, and leaves out %s.",
					  report->model.events.items[report->event].name, others));
	findings_collect(&page->evidence, report, &findings);
	output_text(output, ",\"findings\":[");
	vector_for_each (finding, &findings) {
		output_bytes(output, ",", finding != findings.items);
		json_put_string(output, *finding);
	}
	output_format(output, "],\"slotMhz\":%d,\"weightNs\":%" PRIu64 ",\"unit\":", PAGE_SLOT_MHZ,
		      weight_ns(report));
	json_put_string(output, report_unit(report));
	output_format(output, ",\"firstShown\":%d,\"clockOrigin\":", page->first_shown);
	json_put_string(output, histogram_clock_origin(report));
	output_format(output,
		      ",\"isFiltered\":%d,\"facts\":", filter_is_given(&report->query->filter));
	return info_view.finish(NULL, report, error);
}

static void put_diff(const struct comparison *comparison, const struct outline *outline,
		     struct report *report)
{
	struct output *output = &report->output;
	size_t count = outline->stacks.all.count;
	AUTO_FREE double *weights = memory_zeroed(count, sizeof(*weights));
	AUTO_FREE char *verdict = comparison_verdict(comparison, report);

	vector_for_each (change, &comparison->stacks)
		weights[outline->of_stack.items[change->id]] += change->sides[SIDE_BASE].value;
	output_text(output, ",\"diff\":{\"baseWeights\":[");
	for (size_t id = 0; id < count; id++)
		output_format(output, id ? ",%.9g" : "%.9g", weights[id]);
	output_text(output, "],\"baseName\":");
	json_put_string(output, model_text(&report->model, basename(report->query->diff_base)));
	output_text(output, ",\"verdict\":");
	json_put_string(output, verdict);
	output_text(output, ",\"changes\":");
	diff_put_functions(report, comparison, CHANGES_SHOWN);
	output_text(output, "}");
}

static bool put_data(struct page *page, struct report *report, const struct outline *outline,
		     uint64_t slices, struct error *error)
{
	struct output *output = &report->output;
	CLEANUP(cells_deinit) struct cells cells = page->cells;

	memset(&cells.all, 0, sizeof(cells.all));
	memset(&cells.recent, 0, sizeof(cells.recent));
	vector_for_each (cell, &page->cells.all)
		vector_push(&cells.all, *cell);
	rename_stacks(&cells, &outline->of_stack);
	cells_merge(&cells, slices);
	output_text(output, "{");
	cells_put(&cells, output);
	output_text(output, ",");
	outline_put(outline, model_of_stacks(page, report), output);
	output_text(output, ",\"curves\":");
	curves_put(&page->curves, &report->model, slices / 2, output);
	put_threads(report);
	if (report->query->diff_base)
		put_diff(&page->comparison, outline, report);
	if (!put_recording(page, report, error))
		return false;
	output_text(output, "}");
	return true;
}

/* Views write to the report's output, so for a while that is one which keeps JSON in memory. */
static bool pack(struct page *page, struct report *report, const struct outline *outline,
		 uint64_t slices, byte_buffer *packed, struct error *error)
{
	struct output file = report->output;

	report->output = output_in_memory(&json_format);

	bool succeeded = put_data(page, report, outline, slices, error) &&
			 gzip_pack(&report->output.pending, packed, error);

	output_deinit(&report->output);
	report->output = file;
	return succeeded;
}

bool page_pack_data(struct page *page, struct report *report, byte_buffer *packed,
		    struct error *error)
{
	struct model *model = model_of_stacks(page, report);
	CLEANUP(outline_deinit) struct outline outline = { 0 };
	double least_share = 0;
	uint64_t slices = MOST_SLICES;

	if (report->query->diff_base)
		rename_stacks(&page->cells, &page->comparison.matching.stacks[SIDE_NEW]);

	AUTO_FREE double *shares = weigh_stacks(page, model);

	for (;; least_share = least_share > 0 ? 2 * least_share : FIRST_FOLDED_SHARE) {
		outline_make(&outline, model, shares, least_share);
		if (outline.stacks.all.count > MOST_STACKS && least_share < 1)
			continue;
		if (!pack(page, report, &outline, slices, packed, error))
			return false;
		if (packed->count <= MOST_PACKED_BYTES || slices <= FEWEST_SLICES)
			return true;
		slices /= 2;
	}
}
