/* The input of flame graph tools. It is a format of its own, so it is written directly. */
#include "common/log.h"
#include "report/folding.h"
#include "report/groups.h"
#include "report/tally.h"
#include "report/views/view.h"

struct line {
	uint64_t order;
	const struct tally_entry *entry;
};

typedef VECTOR(struct line) line_vector;

static bool prepare(void *state, struct query *query, struct error *error)
{
	query_trim_only_on_request(query);
	return query->format->is_for_people ||
	       error_usage(error,
			   "--folded is a format of its own; --stacks has the same data as %s",
			   query->format->name);
}

/* Keeps the heaviest lines, if trimming was asked for. */
static void trim(line_vector *lines, const struct query *query, uint64_t whole)
{
	size_t kept = 0;

	if (query->limit == UINT64_MAX && query->min_percent == 0)
		return;
	vector_for_each (line, lines)
		line->order = ~line->entry->weight;
	vector_sort_by_key(lines);
	while (kept < lines->count &&
	       !query_trims(query, kept, lines->items[kept].entry->weight, whole))
		kept++;
	if (kept < lines->count)
		log_note("%zu lighter stacks were left out", lines->count - kept);
	lines->count = kept;
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct tally *tally = state;
	struct output *output = &report->output;
	CLEANUP(folder_deinit) struct folder folder = { 0 };
	AUTO_VECTOR line_vector lines = { 0 };
	AUTO_VECTOR byte_buffer prefix = { 0 };
	uint64_t group = UINT64_MAX;
	char storage[CELL_TEXT_SIZE];

	tally_sort(tally);
	vector_for_each (entry, &tally->entries)
		vector_push(&lines, { map_key_of_pair((uint32_t)entry->group, entry->key), entry });
	vector_sort_by_key(&lines);
	trim(&lines, report->query, tally->weight);
	vector_for_each (line, &lines) {
		struct cell weight = cell_integer(line->entry->weight);

		if (line->entry->group != group) {
			group = line->entry->group;
			prefix.count = 0;
			folding_put_name(&prefix, group_describe(report, (uint32_t)group).label);
			vector_push(&prefix, ';');
		}
		output_bytes(output, prefix.items, prefix.count);
		output_text(output, folder_fold(&folder, &report->model, line->entry->key));
		output_text(output, " ");
		output_text(output, cell_to_text(&weight, storage));
		output_text(output, "\n");
	}
	return true;
}

const struct view folded_view = {
	.option = { "", "folded", .help = "comm;root;...;leaf COUNT lines, for flame graph tools" },
	.takes = TAKES_PROFILE | TAKES_BY,
	.default_grouping = BY_COMM,
	.needs_stacks = true,
	.size = sizeof(struct tally),
	.prepare = prepare,
	.add_samples = view_tally_stacks,
	.finish = finish,
	.deinit = view_free_tally,
};
