#include "report/page/outline.h"

#include "report/outputs/json.h"

void outline_make(struct outline *outline, struct model *model, const double *shares,
		  double least_share)
{
	const struct stack *stacks = model->stacks.all.items;
	size_t count = model->stacks.all.count;
	uint32_t marker = (uint32_t)model->functions.count;
	AUTO_FREE double *totals = memory_zeroed(count, sizeof(*totals));
	AUTO_FREE uint32_t *kept =
		memory_zeroed(count, sizeof(*kept)); /* nearest, of the model's */

	outline_deinit(outline);
	stack_table_init(&outline->stacks);
	vector_extend(&outline->of_stack, count);
	vector_push(&model->functions, { "[rare callers]", MODULE_NONE, true });
	for (size_t id = count - 1; id > STACK_EMPTY; id--) {
		totals[id] += shares[id];
		totals[stacks[id].parent] += totals[id];
	}
	for (uint32_t id = STACK_EMPTY + 1; id < count; id++) {
		uint32_t ancestor = kept[stacks[id].parent];
		uint32_t parent = outline->of_stack.items[ancestor];

		kept[id] = totals[id] > 0 && totals[id] >= least_share ? id : ancestor;
		if (kept[id] != id && shares[id] == 0)
			continue;
		if (ancestor != stacks[id].parent) {
			parent = stack_table_child(&outline->stacks, parent, marker);
			outline->folded_share += shares[id];
		}
		outline->of_stack.items[id] =
			stack_table_child(&outline->stacks, parent, stacks[id].function);
	}
}

static void put_functions(const u32_vector *functions, const struct model *model,
			  struct output *output)
{
	AUTO_VECTOR u64_vector modules = { 0 };

	output_text(output, "\"functionNames\":[");
	vector_for_each (function, functions) {
		output_bytes(output, ",", function != functions->items);
		json_put_string(output, model->functions.items[*function].name);
		vector_push(&modules, model->functions.items[*function].module);
	}
	output_text(output, "],\"functionModules\":");
	json_put_integers(output, modules.items, modules.count);
	output_text(output, ",\"modules\":[");
	vector_for_each (module, &model->modules) {
		output_text(output, module == model->modules.items ? "{\"name\":" : ",{\"name\":");
		json_put_string(output, module->name);
		output_format(output, ",\"isKernel\":%d}", !!(module->flags & TRACE_MODULE_KERNEL));
	}
	output_text(output, "]");
}

void outline_put(const struct outline *outline, const struct model *model, struct output *output)
{
	AUTO_FREE uint32_t *positions = memory_zeroed(model->functions.count, sizeof(*positions));
	AUTO_VECTOR u32_vector used = { 0 };
	AUTO_VECTOR u64_vector parents = { 0 };
	AUTO_VECTOR u64_vector functions = { 0 };

	vector_push(&parents, 0);
	vector_push(&functions, 0);
	for (size_t id = STACK_EMPTY + 1; id < outline->stacks.all.count; id++) {
		const struct stack *stack = &outline->stacks.all.items[id];

		if (!positions[stack->function]) {
			vector_push(&used, stack->function);
			positions[stack->function] = (uint32_t)used.count;
		}
		vector_push(&parents, id - stack->parent);
		vector_push(&functions, positions[stack->function] - 1);
	}
	put_functions(&used, model, output);
	output_text(output, ",\"parentSteps\":");
	json_put_integers(output, parents.items, parents.count);
	output_text(output, ",\"stackFunctions\":");
	json_put_integers(output, functions.items, functions.count);
	output_format(output, ",\"foldedShare\":%g", outline->folded_share);
}

void outline_deinit(struct outline *outline)
{
	stack_table_deinit(&outline->stacks);
	vector_deinit(&outline->of_stack);
	outline->folded_share = 0;
}
