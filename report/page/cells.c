#include "report/page/cells.h"

#include <inttypes.h>
#include <sys/param.h>

#include "report/outputs/json.h"

#define NARROWEST_SLICE_US 1000
#define RECENT_COUNT 16381
#define FIRST_MERGE_COUNT (1 << 20)

void cells_cover(struct cells *cells, uint64_t from_us, uint64_t to_us)
{
	cells->from_us = cells->to_us ? MIN(cells->from_us, from_us) : from_us;
	cells->to_us = MAX(cells->to_us, to_us);
}

/* A run is the cells that differ only in their keys. */
static int compare_runs(const struct slice_cell *a, const struct slice_cell *b)
{
	if (a->layer != b->layer)
		return COMPARE(a->layer, b->layer);
	if (a->task != b->task)
		return COMPARE(a->task, b->task);
	return a->from_us != b->from_us ? COMPARE(a->from_us, b->from_us)
					: COMPARE(a->to_us, b->to_us);
}

static int compare_cells(const void *left, const void *right)
{
	const struct slice_cell *a = left;
	const struct slice_cell *b = right;
	int order = compare_runs(a, b);

	return order ? order : COMPARE(a->key, b->key);
}

static void widen_slices(struct cells *cells, uint64_t most_slices)
{
	cells->slice_us = MAX(cells->slice_us, NARROWEST_SLICE_US);
	while ((cells->to_us - cells->from_us) / cells->slice_us > most_slices)
		cells->slice_us *= 2;
}

static void round_to_slices(const struct cells *cells, struct slice_cell *cell)
{
	cell->from_us -= cell->from_us % cells->slice_us;
	cell->to_us -= cell->to_us % cells->slice_us;
}

/* Most cells repeat a recent one, and so need never be sorted. */
void cells_add(struct cells *cells, struct slice_cell cell)
{
	cells_cover(cells, cell.from_us, MAX(cell.to_us, cell.to_us + 1));
	widen_slices(cells, MOST_SLICES);
	round_to_slices(cells, &cell);
	vector_extend(&cells->recent, RECENT_COUNT);

	uint32_t *recent =
		&cells->recent.items[(cell.key * 8 + cell.layer + cell.task * 7919) % RECENT_COUNT];

	if (*recent < cells->all.count && !compare_cells(&cells->all.items[*recent], &cell)) {
		cells->all.items[*recent].weight += cell.weight;
		return;
	}
	*recent = (uint32_t)cells->all.count;
	vector_push(&cells->all, cell);
	if (cells->all.count >= 2 * cells->merged_count + FIRST_MERGE_COUNT)
		cells_merge(cells, MOST_SLICES);
}

void cells_merge(struct cells *cells, uint64_t most_slices)
{
	struct slice_cell *items = cells->all.items;
	size_t count = 0;

	widen_slices(cells, most_slices);
	vector_for_each (cell, &cells->all)
		round_to_slices(cells, cell);
	vector_sort(&cells->all, compare_cells);
	vector_for_each (cell, &cells->all) {
		if (count && !compare_cells(&items[count - 1], cell))
			items[count - 1].weight += cell->weight;
		else
			items[count++] = *cell;
	}
	cells->all.count = cells->merged_count = count;
}

enum cell_column {
	/* For each run. */
	RUN_LAYER,
	RUN_TASK,
	RUN_STEP, /* to its first slice, from that of the layer and task's previous run */
	RUN_REACH,
	RUN_SIZE,
	/* For each cell. */
	KEY_STEP,
	WEIGHT,
	CELL_COLUMNS,
};

static void fill_columns(const struct cells *cells, u64_vector *columns)
{
	const struct slice_cell *previous = NULL;
	uint64_t slice_us = cells->slice_us;

	vector_for_each (cell, &cells->all) {
		bool starts_run = !previous || compare_runs(previous, cell);
		bool goes_on =
			previous && previous->layer == cell->layer && previous->task == cell->task;

		if (starts_run) {
			vector_push(&columns[RUN_LAYER], cell->layer);
			vector_push(&columns[RUN_TASK], cell->task);
			vector_push(&columns[RUN_STEP],
				    cell->from_us / slice_us -
					    (goes_on ? previous->from_us : cells->from_us) /
						    slice_us);
			vector_push(&columns[RUN_REACH], (cell->to_us - cell->from_us) / slice_us);
			vector_push(&columns[RUN_SIZE], 0);
		}
		vector_last(&columns[RUN_SIZE])++;
		vector_push(&columns[KEY_STEP], cell->key - (starts_run ? 0 : previous->key));
		vector_push(&columns[WEIGHT], cell->weight);
		previous = cell;
	}
}

/* Columns of small differences are what compresses well. */
void cells_put(const struct cells *cells, struct output *output)
{
	static const char *const names[CELL_COLUMNS] = { "runLayers",  "runTasks", "runSteps",
							 "runReaches", "runSizes", "keySteps",
							 "weights" };
	u64_vector columns[CELL_COLUMNS] = { 0 };
	uint64_t first = cells->from_us / cells->slice_us;

	fill_columns(cells, columns);
	output_format(output,
		      "\"sliceUs\":%" PRIu64 ",\"startUs\":%" PRIu64 ",\"sliceCount\":%" PRIu64,
		      cells->slice_us, first * cells->slice_us,
		      (MAX(cells->to_us, 1) - 1) / cells->slice_us - first + 1);
	for (size_t i = 0; i < CELL_COLUMNS; i++) {
		output_format(output, ",\"%s\":", names[i]);
		json_put_integers(output, columns[i].items, columns[i].count);
		vector_deinit(&columns[i]);
	}
}

void cells_deinit(struct cells *cells)
{
	vector_deinit(&cells->all);
	vector_deinit(&cells->recent);
}
