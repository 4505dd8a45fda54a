#include "report/findings.h"

#include <inttypes.h>
#include <sys/param.h>

#include "report/counter_rows.h"
#include "report/thread_findings.h"

#define NOTABLE_PERCENT 1
#define MODULES_LISTED 4

static void find_incomplete_stacks(const struct evidence *evidence, string_vector *findings)
{
	static const char *const explanations[STACK_END_SLOTS] = {
		[STACK_END_TRUNCATED] = "are truncated: they go deeper than the bytes that were "
					"copied (--stack-size), "
					"or on to another stack",
		[STACK_END_NO_UNWIND_INFO] = "end in a binary that rec could not read, or in code "
					     "without unwind tables (-fasynchronous-unwind-tables)",
		[STACK_END_BAD_FRAME] = "end at a frame that its unwind table describes wrongly",
		[STACK_END_UNMAPPED] = "end at an address that is in no known mapping",
		[STACK_END_UNSUPPORTED_ABI] =
			"are of tasks whose ABI this build of rec cannot unwind",
	};

	for (unsigned int end = 0; end < STACK_END_SLOTS; end++) {
		uint64_t count = evidence->ends[end];

		if (explanations[end] && count &&
		    count * 100 >= evidence->stack_count * NOTABLE_PERCENT)
			vector_push(
				findings,
				string_format("%" PRIu64 " stacks (%.1f%%) %s.", count,
					      100 * (double)count / (double)evidence->stack_count,
					      explanations[end]));
	}
}

/* Sums, by module, the samples whose innermost unnamed frame is in it. */
static void tally_unnamed(const struct model *model, const struct tally *stacks,
			  struct tally *modules)
{
	AUTO_FREE uint32_t *unnamed = memory_zeroed(model->stacks.all.count, sizeof(*unnamed));

	for (size_t id = STACK_EMPTY + 1; id < model->stacks.all.count; id++) {
		const struct stack *stack = &model->stacks.all.items[id];
		const struct function *function = &model->functions.items[stack->function];
		bool is_named =
			function->is_named && !(model->modules.items[function->module].flags &&
						!strcmp(function->name, "[unknown]"));

		unnamed[id] = is_named ? unnamed[stack->parent] : function->module;
	}
	vector_for_each (entry, &stacks->entries) {
		if (unnamed[entry->key] != MODULE_NONE)
			tally_add(modules, unnamed[entry->key], 0, entry->weight);
	}
	tally_sort(modules);
}

static void find_missing_names(const struct model *model, const struct tally *stacks,
			       string_vector *findings)
{
	CLEANUP(tally_deinit) struct tally modules = { 0 };
	AUTO_VECTOR byte_buffer names = { 0 };
	size_t listed = 0;

	tally_unnamed(model, stacks, &modules);
	vector_for_each (group, &modules.groups) {
		const struct module *module = &model->modules.items[group->id];

		if (group->weight * 100 < stacks->weight * NOTABLE_PERCENT)
			break;
		if (module->flags & TRACE_MODULE_JIT) {
			vector_push(findings, string_copy("JIT code has no names; have the runtime "
							  "write a perf map, as "
							  "node --perf-basic-prof does."));
		} else if (listed++ < MODULES_LISTED) {
			buffer_put(&names, ", ", names.count ? 2 : 0);
			buffer_put(&names, module->name, strlen(module->name));
		}
	}
	vector_push(&names, 0);
	if (listed)
		vector_push(
			findings,
			string_format(
				"Names are missing in %s%s. Supply unstripped files with --symbols "
				"DIR, or use --debuginfod; --modules lists the build ids.",
				names.items, listed > MODULES_LISTED ? " and others" : ""));
}

static void find_multiplexing(const struct evidence *evidence, const struct model *model,
			      string_vector *findings)
{
	AUTO_VECTOR counter_rows rows = { 0 };
	double least = 1;

	counter_rows_list(&evidence->readings, model, false, &rows);
	vector_for_each (row, &rows) {
		const struct count_sum *sum = &row->total.sum;

		if (!row->is_idle && counter_row_is_multiplexed(row))
			least = MIN(least, (double)sum->running_ns / (double)sum->enabled_ns);
	}
	if (least * 100 < 100 - NOTABLE_PERCENT)
		vector_push(findings,
			    string_format("Counters were multiplexed, and one ran only %.0f%% of "
					  "the time, so "
					  "their values are estimates; count fewer events at once.",
					  100 * least));
}

void findings_collect(struct evidence *evidence, const struct report *report,
		      string_vector *findings)
{
	const struct totals *totals = &report->totals;
	const char *kernel_sampled = model_fact(&report->model, "kernel_sampled", "yes");

	tally_sort(&evidence->stacks);
	if (totals->gaps[TRACE_GAP_LOST_SAMPLES])
		vector_push(findings, string_format("%" PRIu64
						    " samples were lost, so the shares may be off.",
						    totals->gaps[TRACE_GAP_LOST_SAMPLES]));
	/* Merged traces may be of machines whose CPUs have the same numbers and other clocks. */
	if (report->event != NO_EVENT && report->model.recording_count == 1)
		find_slow_clock(evidence, &report->model,
				report->model.events.items[report->event].period_ns, findings);
	find_starved_thread(report, findings);
	find_multiplexing(evidence, &report->model, findings);
	find_incomplete_stacks(evidence, findings);
	find_missing_names(&report->model, &evidence->stacks, findings);
	if (totals->samples &&
	    (!strcmp(kernel_sampled, "no") || !strcmp(kernel_sampled, MODEL_MIXED)))
		vector_push(findings,
			    string_format("Time in the kernel was not sampled%s, though cpu_ms "
					  "includes it; that needs root or CAP_PERFMON.",
					  strcmp(kernel_sampled, "no") ? " in every trace" : ""));
}
