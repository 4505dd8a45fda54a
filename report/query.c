#include "report/query.h"

#include "common/log.h"
#include "common/parse.h"
#include "report/outputs/output.h"
#include "report/views/diff.h"
#include "report/views/view.h"

#define FIELD(name) offsetof(struct query, name)
#define TEXT_MIN_PERCENT 0.5
#define NOT_GIVEN (-1)

static const char usage[] =
	"Examples:\n"
	"  rep run.trc                      what was recorded, and where the time went\n"
	"  rep run.trc --stacks --tid 100   one thread's call tree\n"
	"  rep run.trc --hist cpufreq       at which clock speeds the threads ran\n"
	"  rep run.trc --top -o top.csv     functions, for a spreadsheet\n"
	"  rep run.trc -o run.html          a timeline and a flame graph, for a browser\n"
	"  rep new.trc --diff old.trc       what got slower or faster\n"
	"\n"
	"Usage: rep [TRACE...] [VIEW] [FILTERS] [--format FORMAT] [-o FILE]\n"
	"The default trace is run.trc; - is standard input; several traces are merged.\n";

/* A view's option, and the options that only it has. */
struct view_choice {
	struct query *query;
	const struct view *view;
	void *state;
	struct cli_option option[2];
};

static bool choose_view(void *field, const char *argument, struct error *error)
{
	struct view_choice *choice = field;
	struct query *query = choice->query;
	const struct cli_option *option = &choice->view->option;

	if (query->view && query->view != choice->view)
		return error_usage(error,
				   "--%s was asked for already; rep shows one view at a time",
				   query->view->option.names);
	query->view = choice->view;
	return !option->set || option->set((char *)choice->state + option->offset, argument, error);
}

static bool set_grouping(void *field, const char *argument, struct error *error)
{
	static const char *const names[] = { "thread", "process",  "comm", "cpu",
					     "cgroup", "function", "all",  NULL };
	int index;

	if (!cli_choose(argument, names, &index, error))
		return false;
	*(enum grouping *)field = (enum grouping)index;
	return true;
}

static bool set_show(void *field, const char *argument, struct error *error)
{
	static const char *const names[] = { "cpu", "off", "wall", NULL };
	int index;

	if (!cli_choose(argument, names, &index, error))
		return false;
	*(enum shown_time *)field = (enum shown_time)index;
	return true;
}

static bool set_percent(void *field, const char *argument, struct error *error)
{
	return (parse_quantity(argument, (struct unit[]){ { "", 1 }, { "%", 1 }, { 0 } }, field) &&
		*(double *)field <= 100) ||
	       error_usage(error, "'%s' is not a percentage such as 0, 0.5 or 2", argument);
}

static bool set_format(void *field, const char *argument, struct error *error)
{
	return format_by_name(argument, field, error);
}

static bool set_interval(void *field, const char *argument, struct error *error)
{
	*(uint64_t *)field = 1;
	return !argument || cli_set_duration(field, argument, error);
}

static const struct cli_option output_options[] = {
	{ "", "by", "GROUP", set_grouping, FIELD(by),
	  "thread, process, comm, cpu, cgroup, function or all" },
	{ "", "show", "TIME", set_show, FIELD(show), "cpu (default), off: waits, or wall: both" },
	{ "", "diff", "BASE", cli_set_text, FIELD(diff_base),
	  "what changed since that trace: functions, --stacks, --folded or --counters" },
	{ "n", "limit", "N", cli_set_count, FIELD(limit),
	  "at most N rows, or N groups of trees and histograms" },
	{ "", "min-percent", "P", set_percent, FIELD(min_percent),
	  "leave out what is smaller (0.5 in text, else 0)" },
	{ "", "unweighted", NULL, cli_set_flag, FIELD(is_unweighted),
	  "count samples, and not the events that they stand for" },
	{ "", "interval", "[=TIME]", set_interval, FIELD(interval_ns),
	  "break readings down by time, as recorded or by TIME" },
	{ "", "follow", NULL, cli_set_flag, FIELD(follows),
	  "keep reading a growing trace, until it ends or Ctrl-C" },
	{ "", "format", "FORMAT", set_format, FIELD(format),
	  "text (default), csv, xml, json; or the exports html, pprof and speedscope" },
	{ "o", "output", "FILE", cli_set_text, FIELD(output_path),
	  "write there; the extension picks the format" },
	{ 0 },
};

static void add_views(struct query *query)
{
	const char *title = "Views (a summary by default)";

	vector_extend(&query->choices, view_count);
	for (size_t i = 0; i < view_count; i++) {
		struct view_choice *choice = &query->choices.items[i];

		*choice = (struct view_choice){
			query, views[i], memory_zeroed(1, views[i]->size), { views[i]->option }
		};
		choice->option->set = choose_view;
		choice->option->offset = 0;
		if (!choice->option->names)
			continue;
		vector_push(&query->cli.groups, { title, choice->option, choice });
		if (views[i]->own_options)
			vector_push(&query->cli.groups,
				    { NULL, views[i]->own_options, choice->state });
		title = NULL;
	}
}

static const char *name_of(const struct view *view)
{
	return view->option.names ? view->option.names : view->title;
}

static bool check_modifiers(const struct query *query, struct error *error)
{
	const struct filter *filter = &query->filter;
	const struct {
		enum modifier modifier;
		bool is_given;
		const char *name;
	} modifiers[] = {
		{ TAKES_THREADS, filter->tids.count, "tid" },
		{ TAKES_THREADS, filter->pids.count, "pid" },
		{ TAKES_THREADS, filter->comms.count, "comm" },
		{ TAKES_CPU, filter->cpus.count, "cpu" },
		{ TAKES_CGROUP, filter->cgroups.count, "cgroup" },
		{ TAKES_EVENT, filter->event, "event" },
		{ TAKES_FOCUS, filter->focus_text, "focus" },
		{ TAKES_TIME, filter_has_time(filter), "time" },
		{ TAKES_BY, query->by != BY_DEFAULT, "by" },
		{ TAKES_LIMIT, query->limit != UINT64_MAX, "limit" },
		{ TAKES_MIN_PERCENT, query->min_percent != NOT_GIVEN, "min-percent" },
		{ TAKES_UNWEIGHTED, query->is_unweighted, "unweighted" },
		{ TAKES_INTERVAL, query->interval_ns, "interval" },
		{ TAKES_LINES, query->symbolizer.wants_lines, "lines" },
		{ TAKES_SHOW, query->show != SHOW_CPU, "show" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(modifiers); i++) {
		if (modifiers[i].is_given && !(query->view->takes & modifiers[i].modifier))
			return error_usage(error, "--%s does not apply to %s%s", modifiers[i].name,
					   query->view->option.names ? "--" : "",
					   name_of(query->view));
	}
	return true;
}

/* A view's own options are the only thing that can have changed its zeroed state. */
static bool settle_view(struct query *query, struct error *error)
{
	const struct view *exported = query->format->view;

	if (exported && query->view && query->view != exported)
		return error_usage(error, "--format %s is a view of its own; leave out --%s",
				   query->format->name, name_of(query->view));
	if (!query->view)
		query->view = exported                       ? exported
			      : query->format->is_for_people ? &summary_view
							     : &top_view;
	if (query->diff_base && !diff_choose_view(query, error))
		return false;
	vector_for_each (choice, &query->choices) {
		AUTO_FREE void *untouched = memory_zeroed(1, choice->view->size);

		if (choice->view == query->view)
			query->view_state = choice->state;
		else if (memcmp(choice->state, untouched, choice->view->size) != 0)
			return error_usage(error, "an option was given that applies only to --%s%s",
					   name_of(choice->view),
					   query->diff_base ? ", without --diff" : "");
	}
	return check_modifiers(query, error);
}

/* Whoever names only `flame.svg` expects something other than the summary. */
static void choose_format(struct query *query)
{
	const char *path = query->output_path;

	query->format = path ? format_by_extension(path) : NULL;
	if (query->format)
		return;
	query->format = &text_format;
	if (path && !query->view && strchr(basename(path), '.'))
		log_error("no format has the extension of %s, so it gets text; --help lists the "
			  "formats",
			  path);
}

bool query_parse(struct query *query, int argc, char **argv, struct error *error)
{
	*query = (struct query){
		.by = BY_DEFAULT, .limit = UINT64_MAX, .min_percent = NOT_GIVEN, .cli.usage = usage
	};
	add_views(query);
	vector_push(&query->cli.groups, { "Filters", filter_options, &query->filter });
	vector_push(&query->cli.groups, { "Names", symbolizer_options, &query->symbolizer });
	vector_push(&query->cli.groups, { "Output", output_options, query });
	if (!cli_parse(&query->cli, argc, argv, error))
		return false;
	for (char **operand = query->cli.operands; *operand; operand++)
		vector_push(&query->traces, string_copy(*operand));
	if (!query->traces.count)
		vector_push(&query->traces, string_copy("run.trc"));
	if (query->output_path && !strcmp(query->output_path, "-"))
		query->output_path = NULL;
	if (!query->format)
		choose_format(query);
	if (!settle_view(query, error) ||
	    (query->view->prepare && !query->view->prepare(query->view_state, query, error)))
		return false;
	query->is_by_address = query->is_raw || query->symbolizer.wants_lines;
	if (query->by == BY_DEFAULT)
		query->by = query->view->default_grouping;
	if (query->min_percent == NOT_GIVEN)
		query->min_percent = query->format->is_for_people ? TEXT_MIN_PERCENT : 0;
	return symbolizer_open(&query->symbolizer, error);
}

void query_deinit(struct query *query)
{
	vector_for_each (choice, &query->choices) {
		if (choice->view->deinit)
			choice->view->deinit(choice->state);
		free(choice->state);
	}
	vector_deinit(&query->choices);
	vector_deinit(&query->cli.groups);
	string_vector_deinit(&query->traces);
	filter_deinit(&query->filter);
	symbolizer_deinit(&query->symbolizer);
}
