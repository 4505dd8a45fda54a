/* A speedscope file: a sampled profile for each group, with its samples in time order. */
#include <inttypes.h>

#include "report/groups.h"
#include "report/outputs/json.h"
#include "report/tally.h"
#include "report/views/view.h"
#include "report/weight.h"

/* Samples that follow one another in a group, with the same stack. */
struct run {
	uint64_t time_us;
	uint64_t weight;
	uint32_t stack;
};

typedef VECTOR(struct run) run_vector;

struct speedscope {
	struct tally weights;
	VECTOR(run_vector) runs; /* by group */
};

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	struct speedscope *speedscope = state;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		uint32_t group = group_of(report, sample);

		vector_extend(&speedscope->runs, (size_t)group + 1);
		tally_add(&speedscope->weights, group, group, sample->weight);

		run_vector *runs = &speedscope->runs.items[group];

		if (runs->count && vector_last(runs).stack == sample->stack)
			vector_last(runs).weight += sample->weight;
		else
			vector_push(runs, { sample->time_us, sample->weight, sample->stack });
	}
}

static void put_frames(struct output *output, const struct model *model)
{
	output_text(output, "\"shared\":{\"frames\":[");
	for (uint32_t id = 0; id < model->functions.count; id++) {
		output_text(output, id ? ",\n{\"name\":" : "\n{\"name\":");
		json_put_string(output, model->functions.items[id].name);
		output_text(output, ",\"file\":");
		json_put_string(output, model_module_of(model, id)->path);
		output_text(output, "}");
	}
	output_text(output, "]}");
}

static void put_profile(struct report *report, const struct tally_group *group, run_vector *runs)
{
	struct output *output = &report->output;
	AUTO_VECTOR u32_vector frames = { 0 };
	AUTO_VECTOR u64_vector from_root = { 0 };
	AUTO_VECTOR u64_vector weights = { 0 };

	vector_sort_by_key(runs);
	output_text(output, "{\"type\":\"sampled\",\"name\":");
	json_put_string(output, group_describe(report, group->id).label);
	output_format(output, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64,
		      weight_is_microseconds(report) ? "microseconds" : "none", group->weight);
	output_text(output, ",\n\"samples\":[");
	vector_for_each (run, runs) {
		stack_table_expand(&report->model.stacks, run->stack, &frames);
		for (from_root.count = 0; frames.count;)
			vector_push(&from_root, frames.items[--frames.count]);
		output_bytes(output, ",", weights.count > 0);
		json_put_integers(output, from_root.items, from_root.count);
		vector_push(&weights, run->weight);
	}
	output_text(output, "],\n\"weights\":");
	json_put_integers(output, weights.items, weights.count);
	output_text(output, "}");
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct speedscope *speedscope = state;
	struct output *output = &report->output;

	tally_sort(&speedscope->weights);
	output_text(output, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			    "\"exporter\":\"recrep\",\"name\":");
	json_put_string(output, model_fact(&report->model, "target", "recording"));
	output_text(output, ",\n");
	put_frames(output, &report->model);
	output_text(output, ",\n\"profiles\":[");
	vector_for_each (group, &speedscope->weights.groups) {
		output_text(output, group == speedscope->weights.groups.items ? "\n" : ",\n");
		put_profile(report, group, &speedscope->runs.items[group->id]);
	}
	output_text(output, "]}\n");
	return true;
}

static void deinit(void *state)
{
	struct speedscope *speedscope = state;

	tally_deinit(&speedscope->weights);
	vector_for_each (runs, &speedscope->runs)
		vector_deinit(runs);
	vector_deinit(&speedscope->runs);
}

const struct view speedscope_view = {
	.title = "a speedscope file",
	.takes = (TAKES_PROFILE & ~TAKES_TRIMMING) | TAKES_BY,
	.default_grouping = BY_THREAD,
	.needs_stacks = true,
	.size = sizeof(struct speedscope),
	.add_samples = add_samples,
	.finish = finish,
	.deinit = deinit,
};
