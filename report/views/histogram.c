#include "report/views/histogram.h"

#include <sys/param.h>

#include "common/log.h"
#include "common/parse.h"
#include "report/groups.h"
#include "report/outputs/histogram_layout.h"
#include "report/tally.h"
#include "report/views/view.h"

#define DEFAULT_SLOT_MHZ 200
#define HIGHEST_MHZ 1000000

/* Key 0 counts what is unknown; slot N has key N + 1. */
#define KEY_UNKNOWN 0

enum {
	KIND_CPUFREQ,
	KIND_OFFCPU,
	KIND_RUNQLAT
};

struct histogram {
	int kind;
	VECTOR(struct sample) open_waits; /* by task: the parts so far of a wait that goes on */
	uint64_t slot_mhz;
	bool with_idle;
	struct tally groups;
	struct tally all;
};

static const char *const kinds[] = { "cpufreq", "offcpu", "runqlat", NULL };

static bool set_kind(void *field, const char *argument, struct error *error)
{
	return cli_choose(argument, kinds, field, error);
}

static bool set_slot(void *field, const char *argument, struct error *error)
{
	static const struct unit units[] = {
		{ "", 1 }, { "mhz", 1 }, { "ghz", 1000 }, { NULL, 0 }
	};
	double mhz;

	if (!parse_quantity(argument, units, &mhz) || mhz < 1 || mhz > HIGHEST_MHZ)
		return error_usage(error, "'%s' is not a width in MHz, such as 100", argument);
	*(uint64_t *)field = (uint64_t)(mhz + 0.5);
	return true;
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	struct histogram *histogram = state;

	if (histogram->kind != KIND_CPUFREQ && (histogram->slot_mhz || histogram->with_idle ||
						query->is_unweighted || query->filter.event))
		return error_usage(
			error,
			"--slot, --idle, --event and --unweighted apply only to --hist cpufreq");
	if (histogram->kind != KIND_CPUFREQ)
		query->show = histogram->kind == KIND_OFFCPU ? SHOW_BLOCKED : SHOW_RUNNABLE;
	if (!histogram->slot_mhz)
		histogram->slot_mhz = DEFAULT_SLOT_MHZ;
	return true;
}

/* Slot 0 holds waits under a microsecond, and slot N those from 2^(N-1). */
static void count_wait(struct histogram *histogram, const struct report *report,
		       struct sample *wait)
{
	uint32_t key = wait->weight ? 65 - (uint32_t)__builtin_clzll(wait->weight) : 1;

	tally_add(&histogram->all, 0, key, 1);
	tally_add(&histogram->groups, group_of(report, wait), key, 1);
	wait->weight = 0;
}

static void add_waits(struct histogram *histogram, const struct report *report,
		      const struct sample *parts, size_t count)
{
	vector_extend(&histogram->open_waits, report->model.tasks.count);
	for (const struct sample *part = parts; part < parts + count; part++) {
		struct sample *wait =
			&histogram->open_waits
				 .items[report->model.threads.items[part->thread].task];
		uint64_t earlier_us = wait->weight;

		*wait = *part;
		wait->weight += earlier_us;
		if (!report->model.events.items[part->event].is_secondary)
			count_wait(histogram, report, wait);
	}
}

static uint64_t slot_start(const struct histogram *histogram, uint64_t slot)
{
	if (histogram->kind == KIND_CPUFREQ)
		return slot * histogram->slot_mhz;
	return slot > 64 ? UINT64_MAX : slot ? UINT64_C(1) << (slot - 1) : 0;
}

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	struct histogram *histogram = state;
	uint32_t slot_mhz = (uint32_t)histogram->slot_mhz;

	if (histogram->kind != KIND_CPUFREQ)
		return add_waits(histogram, report, samples, count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		uint32_t key = sample->mhz && sample->mhz <= HIGHEST_MHZ
				       ? sample->mhz / slot_mhz + 1
				       : KEY_UNKNOWN;
		bool is_idle = !model_task_of(&report->model, sample->thread)->tid;

		if (is_idle && !histogram->with_idle)
			continue;
		tally_add(&histogram->all, 0, key, sample->weight);
		if (!is_idle || report->query->by == BY_CPU)
			tally_add(&histogram->groups, group_of(report, sample), key,
				  sample->weight);
	}
}

struct bar {
	uint64_t order;
	uint64_t count;
};

static void put_histogram(const struct histogram *histogram, struct output *output,
			  const struct tally_group *group, const char *title, bool is_all)
{
	AUTO_VECTOR VECTOR(struct bar) bars = { 0 };
	uint64_t largest = 0;

	for (size_t i = 0; i < group->count; i++) {
		/* What is unknown goes last. */
		vector_push(&bars, { group->entries[i].key - 1U, group->entries[i].weight });
		largest = MAX(largest, group->entries[i].weight);
	}
	vector_sort_by_key(&bars);
	vector_for_each (bar, &bars) {
		bool is_known = bar->order != KEY_UNKNOWN - 1U;

		output_row(output,
			   (struct cell[HISTOGRAM_COLUMNS]){
				   cell_text(title),
				   cell_integer_if(is_known, slot_start(histogram, bar->order)),
				   cell_integer_if(is_known, slot_start(histogram, bar->order + 1)),
				   cell_integer(bar->count),
				   cell_integer_if(bar == bars.items, largest),
				   cell_integer(is_all),
			   });
	}
}

const char *histogram_clock_origin(struct report *report)
{
	struct model *model = &report->model;
	const char *source = model_fact(model, "cpufreq_source", "unknown");
	const char *kind = model_fact(model, "cpufreq_kind", NULL);

	if (!kind)
		return strcmp(source, "off") ? "no source of it was found where the trace was made"
					     : "it was recorded with --cpufreq off";

	AUTO_FREE char *text = string_format("%s clock, from %s", kind, source);

	return model_text(model, text);
}

static char *describe(const struct histogram *histogram, struct report *report)
{
	if (histogram->kind == KIND_CPUFREQ)
		return string_format("CPU frequency in MHz (%s); counts are %s.",
				     histogram_clock_origin(report), report_unit(report));
	return string_format("Time %s, in microseconds; counts are waits.",
			     histogram->kind == KIND_OFFCPU
				     ? "spent blocked"
				     : "spent waiting for a CPU after being preempted");
}

static bool finish(void *state, struct report *report, struct error *error)
{
	static const struct column columns[HISTOGRAM_COLUMNS] = {
		{ "group" },
		{ "low" },
		{ "high" },
		{ "count" },
		{ "", COLUMN_FOR_PEOPLE },
		{ "", COLUMN_FOR_PEOPLE },
	};
	struct histogram *histogram = state;
	AUTO_FREE char *banner = describe(histogram, report);
	const struct table table = { columns, HISTOGRAM_COLUMNS, histogram_layout, banner };
	size_t shown = 0;

	vector_for_each (wait, &histogram->open_waits) {
		if (wait->weight)
			count_wait(histogram, report, wait);
	}
	tally_sort(&histogram->groups);
	tally_sort(&histogram->all);

	bool is_all_unknown = histogram->all.entries.count == 1 &&
			      histogram->all.entries.items->key == KEY_UNKNOWN;
	size_t count =
		report->query->by == BY_ALL || is_all_unknown ? 0 : histogram->groups.groups.count;

	output_begin(&report->output, &table);
	for (; shown < count; shown++) {
		const struct tally_group *group = &histogram->groups.groups.items[shown];

		if (query_trims(report->query, shown, group->weight, histogram->groups.weight))
			break;
		put_histogram(histogram, &report->output, group,
			      group_describe(report, group->id).label, false);
	}
	if (histogram->all.groups.count && !is_all_unknown)
		put_histogram(histogram, &report->output, histogram->all.groups.items,
			      group_name_of_all(report), true);
	output_end(&report->output);
	view_note_trimmed(report, count - shown, "histograms");
	if (is_all_unknown)
		log_error("the CPU frequency of every sample is unknown: %s",
			  histogram_clock_origin(report));
	return true;
}

static void deinit(void *state)
{
	struct histogram *histogram = state;

	tally_deinit(&histogram->groups);
	tally_deinit(&histogram->all);
	vector_deinit(&histogram->open_waits);
}

static const struct cli_option options[] = {
	{ "", "slot", "MHZ", set_slot, offsetof(struct histogram, slot_mhz),
	  "with --hist cpufreq: a bar's width (200)" },
	{ "", "idle", NULL, cli_set_flag, offsetof(struct histogram, with_idle),
	  "with --hist cpufreq: add the time that CPUs were idle" },
	{ 0 },
};

const struct view histogram_view = {
	.option = { "", "hist", "KIND", set_kind, offsetof(struct histogram, kind),
		    "cpufreq: the clock speeds at which threads ran; offcpu, runqlat: how long "
		    "they were blocked, or preempted" },
	.own_options = options,
	.takes = TAKES_FILTERS | TAKES_TRIMMING | TAKES_UNWEIGHTED | TAKES_BY,
	.default_grouping = BY_COMM,
	.size = sizeof(struct histogram),
	.prepare = prepare,
	.add_samples = add_samples,
	.finish = finish,
	.deinit = deinit,
};
