#include "record/meters/count.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/metrics.h"
#include "common/parse.h"
#include "record/counters/cgroup_counts.h"
#include "record/counters/counted_scope.h"
#include "record/cpus.h"
#include "record/events/catalog.h"
#include "record/events/suggestion.h"
#include "record/procfs.h"

#define FIELD(name) offsetof(struct counting, name)
#define DEFAULT_EVENTS "cycles,instructions,task-clock,context-switches,page-faults"

struct counting {
	string_vector event_words;
	const char *listed_part;
	struct cgroup_request cgroup_request;

	struct count_plan plan;
	VECTOR(struct counted_scope) scopes;
	struct cgroup_counts *cgroups;
	struct cadence cadence;
};

static bool add_events(void *field, const char *argument, struct error *error)
{
	return cli_add_text(field, argument ? argument : DEFAULT_EVENTS, error);
}

static void add_first_name(string_vector *words, const char *names)
{
	if (names)
		vector_push(words, string_copy_prefix(names, strcspn(names, " ")));
}

static bool add_metric(string_vector *words, const char *name, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector known = { 0 };

	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (!strcasecmp(name, metric->name) || !strcasecmp(name, metric->alias)) {
			add_first_name(words, metric->denominator);
			add_first_name(words, metric->numerator);
			return true;
		}
		vector_push(&known, string_copy(metric->name));
	}
	return suggest_nearest("metric", name, &known, error);
}

static bool add_metrics(void *field, const char *argument, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };

	if (!cli_add_items(&names, argument, error))
		return false;
	vector_for_each (name, &names) {
		if (!add_metric(field, *name, error))
			return false;
	}
	return true;
}

static bool set_listed_part(void *field, const char *argument, struct error *error)
{
	*(const char **)field = argument ? argument : "";
	return true;
}

static bool is_requested(const void *meter)
{
	const struct counting *counting = meter;

	return counting->event_words.count || counting->cgroup_request.lists.count;
}

static bool prepare(void *meter, const struct settings *settings, bool *is_answered,
		    struct error *error)
{
	struct counting *counting = meter;
	const struct cgroup_request *request = &counting->cgroup_request;

	if (counting->listed_part) {
		*is_answered = true;
		return catalog_print(settings->sysfs, counting->listed_part, error);
	}
	if (request->needs_bpf && request->avoids_bpf)
		return error_usage(error,
				   "--bpf-counters and --no-bpf-counters cannot be used together");
	if (!is_requested(counting))
		return !(request->needs_bpf || request->avoids_bpf) ||
		       error_usage(error,
				   "--bpf-counters and --no-bpf-counters say how cgroups are "
				   "counted; add --for-each-cgroup, or -c with --count");
	if (!counting->event_words.count)
		add_events(&counting->event_words, NULL, error);
	vector_for_each (word, &counting->event_words) {
		if (!event_list_parse(&counting->plan.specs, *word, settings->sysfs, error))
			return false;
	}
	return true;
}

/* Takes the name. */
static struct counted_scope *add_scope(struct counting *counting, char *name)
{
	vector_push(&counting->scopes, { .scope.name = name });
	return &vector_last(&counting->scopes);
}

/* As `perf stat --per-thread` names them. */
static struct counted_scope *add_task_scope(struct counting *counting, uint32_t id)
{
	struct procfs_stat stat = { 0 };

	procfs_read_stat(id, id, &stat);
	return add_scope(counting, string_format("%s-%" PRIu32, stat.comm, id));
}

static bool open_tasks(struct counting *counting, const struct targets *targets,
		       struct error *error)
{
	const struct count_plan *plan = &counting->plan;

	if (targets->kind == TARGET_COMMAND)
		return counter_set_add_threads(
			&add_scope(counting, string_copy(targets->description))->set, plan,
			*targets->pids.items, true, error);
	vector_for_each (tid, &targets->tids) {
		if (!counter_set_add(&add_task_scope(counting, *tid)->set, plan,
				     (struct counter_place){ (int)*tid, -1 }, error))
			return false;
	}
	vector_for_each (pid, &targets->pids) {
		if (targets->kind == TARGET_PROCESSES &&
		    !counter_set_add_threads(&add_task_scope(counting, *pid)->set, plan, *pid,
					     false, error))
			return false;
	}
	return true;
}

static bool open_cpus(struct counting *counting, const struct targets *targets, struct error *error)
{
	AUTO_VECTOR u32_vector cpus = { 0 };

	if (!cpus_read(SYSFS_DEFAULT, "present", &cpus, error))
		return false;
	vector_for_each (cpu, &cpus) {
		if (targets_cover_cpu(targets, *cpu) &&
		    !counted_scope_add_cpu(add_scope(counting, string_format("cpu%" PRIu32, *cpu)),
					   &counting->plan, *cpu, error))
			return false;
	}
	return true;
}

static bool open_uncore(struct counting *counting, struct error *error)
{
	struct counted_scope *counted = add_scope(counting, string_copy("system"));

	counted->scope.is_uncore = true;
	return counter_set_add_uncore(&counted->set, &counting->plan, error);
}

static bool open_meter(void *meter, struct meter_context *context, struct error *error)
{
	struct counting *counting = meter;
	const struct targets *targets = context->targets;
	const struct cgroup_request *request = &counting->cgroup_request;
	bool is_by_cgroup = request->lists.count || targets->kind == TARGET_CGROUPS;

	if (!is_by_cgroup && request->needs_bpf)
		return error_usage(error,
				   "--bpf-counters is for cgroups; add --for-each-cgroup or -c");
	if (request->lists.count &&
	    (targets->kind == TARGET_THREADS || targets->kind == TARGET_PROCESSES))
		return error_usage(error, "--for-each-cgroup counts whole cgroups, so it cannot be "
					  "used with -t, -p or --busiest");
	if (!count_plan_settle(&counting->plan, is_by_cgroup || targets_are_cpu_wide(targets),
			       error))
		return error_wrap(error, "cannot count");

	AUTO_FREE char *refusals = count_plan_refusals(&counting->plan);

	if (refusals) {
		log_note("not counting %s", refusals);
		outbox_fact(&context->outbox, "count_unsupported", "%s", refusals);
	}
	if (is_by_cgroup) {
		counting->cgroups = cgroup_counts_open(request, &counting->plan, context, error);
		if (!counting->cgroups)
			return false;
	} else if (targets_are_cpu_wide(targets)) {
		if (!open_cpus(counting, targets, error))
			return false;
	} else if (!open_tasks(counting, targets, error)) {
		return error_wrap(error, "cannot count %s",
				  vector_last(&counting->scopes).scope.name);
	}
	return open_uncore(counting, error) || error_wrap(error, "cannot count");
}

static void read_all(struct counting *counting, const struct cadence *cadence)
{
	if (counting->cgroups)
		cgroup_counts_poll(counting->cgroups, cadence);
	vector_for_each (counted, &counting->scopes)
		counted_scope_poll(counted, &counting->plan, cadence);
}

static void start(void *meter, struct meter_context *context)
{
	struct counting *counting = meter;

	cadence_start(&counting->cadence, "count", context);
	read_all(counting, NULL);
}

static uint64_t poll_meter(void *meter, struct meter_context *context, bool is_forced)
{
	struct counting *counting = meter;

	if (counting->cgroups)
		cgroup_counts_follow_changes(counting->cgroups);
	if (cadence_advance(&counting->cadence, is_forced))
		read_all(counting, &counting->cadence);
	return counting->cadence.due_ns;
}

static void close_meter(void *meter)
{
	struct counting *counting = meter;

	cgroup_counts_close(counting->cgroups);
	vector_for_each (counted, &counting->scopes)
		counted_scope_deinit(counted);
	vector_deinit(&counting->scopes);
	count_plan_deinit(&counting->plan);
	string_vector_deinit(&counting->event_words);
	string_vector_deinit(&counting->cgroup_request.lists);
}

static const struct cli_option options[] = {
	{ "", "count", "[=EVENT,...]", add_events, FIELD(event_words),
	  "count events (cycles, instructions, task-clock, context-switches, page-faults)" },
	{ "M", "metrics", "METRIC,...", add_metrics, FIELD(event_words),
	  "count what a metric such as insn_per_cycle needs" },
	{ "", "for-each-cgroup", "LIST|REGEX", cli_add_text, FIELD(cgroup_request.lists),
	  "count for each matching cgroup, later ones too" },
	{ "", "bpf-counters", NULL, cli_set_flag, FIELD(cgroup_request.needs_bpf),
	  "let cgroups share one set of counters, or fail (where BPF loads)" },
	{ "", "no-bpf-counters", NULL, cli_set_flag, FIELD(cgroup_request.avoids_bpf),
	  "give each cgroup counters of its own" },
	{ "", "list-events", "[=PART]", set_listed_part, FIELD(listed_part),
	  "list events and metrics, or those with PART in their names" },
	{ 0 },
};

const struct meter_type count_meter = {
	.name = "rec-count",
	.help_title = "Counting",
	.options = options,
	.size = sizeof(struct counting),
	.is_requested = is_requested,
	.prepare = prepare,
	.open = open_meter,
	.start = start,
	.poll = poll_meter,
	.close = close_meter,
};
