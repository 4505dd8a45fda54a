#include "record/meters/mon.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/file.h"
#include "common/log.h"
#include "common/mon_series.h"
#include "common/parse.h"
#include "record/busiest.h"
#include "record/counters/counted_scope.h"
#include "record/cpus.h"
#include "record/procfs.h"
#include "record/resctrl/mon_spec.h"
#include "record/resctrl/resctrl.h"

#define FIELD(name) offsetof(struct mon, name)
#define NEEDS(feature) (1U << (feature))
#define L3_LEVEL 3

static const struct quantity {
	enum mon_event event;
	const char *name;
	enum trace_series_kind kind;
	unsigned int features;
} quantities[] = {
	{ MON_LLC, MON_OCCUPANCY, TRACE_SERIES_LEVEL, NEEDS(RESCTRL_OCCUPANCY) },
	{ MON_MBL, MON_LOCAL, TRACE_SERIES_AMOUNT, NEEDS(RESCTRL_LOCAL_BYTES) },
	{ MON_MBR, MON_REMOTE, TRACE_SERIES_AMOUNT,
	  NEEDS(RESCTRL_LOCAL_BYTES) | NEEDS(RESCTRL_TOTAL_BYTES) },
	{ MON_MBT, MON_TOTAL, TRACE_SERIES_AMOUNT, NEEDS(RESCTRL_TOTAL_BYTES) },
};

struct monitored {
	const struct mon_group *group;
	struct counted_scope counted;
	struct resctrl_group resctrl;
	uint32_t slots[ARRAY_SIZE(quantities)];
	u32_vector cpu_slots;
};

struct mon {
	string_vector core_specs;
	string_vector pid_specs;
	bool lacks_ipc;
	bool lacks_misses;

	mon_group_list groups;
	struct count_plan plan;
	struct resctrl resctrl;
	unsigned int features; /* that resctrl gives us */
	VECTOR(struct monitored) monitored;
	struct cadence cadence;
};

static bool is_requested(const void *meter)
{
	const struct mon *mon = meter;

	return mon->core_specs.count || mon->pid_specs.count;
}

static bool has_own_targets(const void *meter)
{
	const struct mon *mon = meter;

	return mon->pid_specs.count;
}

static int compare_first_members(const void *a, const void *b)
{
	return COMPARE(*((const struct mon_group *)a)->members.items,
		       *((const struct mon_group *)b)->members.items);
}

static bool choose_cores(struct mon *mon, const char *sysfs, struct error *error)
{
	AUTO_VECTOR u32_vector online = { 0 };

	if (!cpus_read(sysfs, "online", &online, error))
		return false;
	vector_for_each (spec, &mon->core_specs) {
		if (strcasecmp(*spec, "all")
			    ? !mon_spec_parse(&mon->groups, *spec, TRACE_MAX_CPUS - 1, error)
			    : !mon_spec_add_each(&mon->groups, &online, MON_ALL, error))
			return false;
	}
	vector_for_each (group, &mon->groups) {
		vector_for_each (core, &group->members) {
			if (!id_list_has(&online, *core))
				return error_set(error,
						 "cannot monitor core %" PRIu32
						 ": it is not online; lscpu -e lists the cores",
						 *core);
		}
	}
	vector_sort(&mon->groups, compare_first_members);
	return true;
}

static bool choose_processes(struct mon *mon, struct error *error)
{
	struct procfs_status status;

	vector_for_each (spec, &mon->pid_specs) {
		AUTO_VECTOR u32_vector pids = { 0 };

		if (strcasecmp(*spec, "top")
			    ? !mon_spec_parse(&mon->groups, *spec, INT32_MAX, error)
			    : !busiest_find(BUSIEST_DEFAULT_COUNT, &pids, error) ||
				      !mon_spec_add_each(&mon->groups, &pids, MON_ALL, error))
			return false;
		vector_for_each (group, &mon->groups) {
			vector_for_each (pid, &group->members) {
				if (!pids.count &&
				    (!procfs_read_status(*pid, &status) || status.pid != *pid))
					return error_set(
						error,
						"cannot monitor process %" PRIu32
						": there is no such process; ps -e lists them",
						*pid);
			}
		}
	}
	return true;
}

static bool prepare(void *meter, const struct settings *settings, bool *is_answered,
		    struct error *error)
{
	struct mon *mon = meter;

	if (!is_requested(mon))
		return !(mon->lacks_ipc || mon->lacks_misses) ||
		       error_usage(error, "--disable-mon-ipc and --disable-mon-llc_miss go with "
					  "--mon or --mon-pid");
	if (mon->core_specs.count && mon->pid_specs.count)
		return error_usage(error, "--mon and --mon-pid cannot be used together");
	return (mon->lacks_ipc ||
		event_list_parse(&mon->plan.specs, MON_CYCLES "," MON_INSTRUCTIONS, settings->sysfs,
				 error)) &&
	       (mon->lacks_misses ||
		event_list_parse(&mon->plan.specs, MON_MISSES, settings->sysfs, error)) &&
	       (mon->core_specs.count ? choose_cores(mon, settings->sysfs, error)
				      : choose_processes(mon, error));
}

static void explain(struct meter_context *context, const char *key, const char *columns,
		    const char *reason)
{
	log_note("no %s: %s", columns, reason);
	outbox_fact(&context->outbox, key, "no %s: %s", columns, reason);
}

static unsigned int features_for(unsigned int events)
{
	unsigned int features = 0;

	for (size_t i = 0; i < ARRAY_SIZE(quantities); i++)
		features |= events & quantities[i].event ? quantities[i].features : 0;
	return features;
}

static void open_resctrl(struct mon *mon, struct meter_context *context)
{
	unsigned int wanted = 0;
	struct error error;

	if (!resctrl_init(&mon->resctrl, context->settings->sysfs, &error))
		return explain(context, MON_NO_RESCTRL, "cache occupancy or memory bandwidth",
			       error.text);
	resctrl_remove_stale(&mon->resctrl);
	vector_for_each (group, &mon->groups)
		wanted |= features_for(group->events);
	for (unsigned int i = 0; i < RESCTRL_FEATURES; i++)
		mon->features |= mon->resctrl.has[i] ? NEEDS(i) : 0;
	if (wanted & ~mon->features)
		explain(context, MON_NO_RESCTRL,
			wanted & ~mon->features & NEEDS(RESCTRL_OCCUPANCY)
				? "cache occupancy"
				: "full memory bandwidth",
			"this CPU does not measure it; see info/L3_MON/mon_features in resctrl");
}

/* What perf refuses leaves the other columns as they are. */
static void settle_plan(struct mon *mon, struct meter_context *context)
{
	struct error ignored;

	count_plan_settle(&mon->plan, mon->core_specs.count, &ignored);

	AUTO_FREE char *refusals = count_plan_refusals(&mon->plan);

	if (refusals)
		explain(context, MON_NO_COUNTERS, "IPC or misses", refusals);
}

static void record_l3_size(struct meter_context *context)
{
	AUTO_FREE char *caches =
		string_format("%s/devices/system/cpu/cpu0/cache", context->settings->sysfs);
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	struct error ignored;
	uint64_t value;

	file_list(&names, "%s", caches);
	vector_for_each (name, &names) {
		AUTO_FREE char *size = file_read_text("%s/%s/size", caches, *name);

		if (size && file_read_number(&value, "%s/%s/level", caches, *name) &&
		    value == L3_LEVEL && parse_size(size, &value, &ignored))
			outbox_fact(&context->outbox, MON_L3_SIZE, "%" PRIu64, value);
	}
}

static bool open_group(struct mon *mon, struct monitored *monitored, struct error *error)
{
	const struct mon_group *group = monitored->group;
	struct counted_scope *counted = &monitored->counted;
	bool are_cpus = mon->core_specs.count;

	counted->scope.name = string_copy(group->label);
	vector_for_each (id, &group->members) {
		if (are_cpus ? !counted_scope_add_cpu(counted, &mon->plan, *id, error)
			     : !counter_set_add_threads(&counted->set, &mon->plan, *id, false,
							error))
			return false;
	}
	return !(mon->features & features_for(group->events)) ||
	       resctrl_group_create(&mon->resctrl, &monitored->resctrl, &group->members, are_cpus,
				    error);
}

static bool open_meter(void *meter, struct meter_context *context, struct error *error)
{
	struct mon *mon = meter;

	open_resctrl(mon, context);
	settle_plan(mon, context);
	record_l3_size(context);
	vector_for_each (group, &mon->groups) {
		vector_push(&mon->monitored, { group });
		if (!open_group(mon, &vector_last(&mon->monitored), error))
			return error_wrap(error, "cannot monitor %s", group->label);
	}
	return true;
}

/* Without a cadence, it only takes the baseline. */
static void poll_resctrl(const struct mon *mon, struct monitored *monitored,
			 const struct cadence *cadence)
{
	unsigned int events = monitored->group->events;
	uint64_t values[RESCTRL_FEATURES] = { 0 };
	unsigned int known = 0;

	for (unsigned int i = 0; i < RESCTRL_FEATURES; i++) {
		if ((mon->features & features_for(events) & NEEDS(i)) &&
		    resctrl_group_read(&monitored->resctrl, i, &values[i]))
			known |= NEEDS(i);
	}
	for (size_t i = 0; cadence && i < ARRAY_SIZE(quantities); i++) {
		const struct quantity *quantity = &quantities[i];
		uint64_t total = values[RESCTRL_TOTAL_BYTES];
		uint64_t value = quantity->event == MON_MBR
					 ? total - MIN(total, values[RESCTRL_LOCAL_BYTES])
					 : values[__builtin_ctz(quantity->features)];
		struct trace_series series = { NULL, monitored->group->label, quantity->name,
					       "B",  quantity->kind,          1 };
		struct trace_reading reading = { .value = (int64_t)value };

		if (quantity->features & ~known)
			reading =
				(struct trace_reading){ .state = quantity->features & ~mon->features
									 ? TRACE_READING_UNSUPPORTED
									 : TRACE_READING_UNKNOWN };
		if (events & quantity->event)
			cadence_send(cadence, &monitored->slots[i], series, reading);
	}
}

static void send_places(struct monitored *monitored, const struct cadence *cadence)
{
	AUTO_VECTOR u32_vector threads_on_cpu = { 0 };
	AUTO_VECTOR u32_vector tids = { 0 };
	struct procfs_stat stat;

	vector_for_each (pid, &monitored->group->members)
		procfs_list_threads(*pid, &tids);
	vector_for_each (tid, &tids) {
		if (procfs_read_stat(*tid, *tid, &stat) && stat.last_cpu >= 0) {
			vector_extend(&threads_on_cpu, (size_t)stat.last_cpu + 1);
			threads_on_cpu.items[stat.last_cpu]++;
		}
	}
	vector_extend(&monitored->cpu_slots, threads_on_cpu.count);
	for (size_t cpu = 0; cpu < threads_on_cpu.count; cpu++) {
		AUTO_FREE char *name = string_format(MON_THREADS_ON_CPU "%zu", cpu);
		struct trace_series series = { NULL, monitored->group->label, name,
					       "",   TRACE_SERIES_AMOUNT,     1 };

		if (threads_on_cpu.items[cpu])
			cadence_send(cadence, &monitored->cpu_slots.items[cpu], series,
				     (struct trace_reading){ .value = threads_on_cpu.items[cpu] });
	}
}

static void read_all(struct mon *mon, const struct cadence *cadence)
{
	vector_for_each (monitored, &mon->monitored) {
		counted_scope_poll(&monitored->counted, &mon->plan, cadence);
		poll_resctrl(mon, monitored, cadence);
		if (cadence && mon->pid_specs.count)
			send_places(monitored, cadence);
	}
}

static void start(void *meter, struct meter_context *context)
{
	struct mon *mon = meter;

	cadence_start(&mon->cadence, mon->pid_specs.count ? MON_PID_METER : MON_CORE_METER,
		      context);
	read_all(mon, NULL);
}

static uint64_t poll_meter(void *meter, struct meter_context *context, bool is_forced)
{
	struct mon *mon = meter;

	if (cadence_advance(&mon->cadence, is_forced))
		read_all(mon, &mon->cadence);
	return mon->cadence.due_ns;
}

static void close_meter(void *meter)
{
	struct mon *mon = meter;

	vector_for_each (monitored, &mon->monitored) {
		resctrl_group_remove(&mon->resctrl, &monitored->resctrl);
		counted_scope_deinit(&monitored->counted);
		vector_deinit(&monitored->cpu_slots);
	}
	vector_deinit(&mon->monitored);
	resctrl_deinit(&mon->resctrl);
	count_plan_deinit(&mon->plan);
	mon_group_list_deinit(&mon->groups);
	string_vector_deinit(&mon->core_specs);
	string_vector_deinit(&mon->pid_specs);
}

static const struct cli_option options[] = {
	{ "", "mon mon-core", "SPEC|all", cli_add_text, FIELD(core_specs),
	  "by core, in pqos's syntax: 'llc:[0-3];all:4,6-7'" },
	{ "", "mon-pid", "SPEC|top", cli_add_text, FIELD(pid_specs),
	  "by process; top takes the ten busiest" },
	{ "", "disable-mon-ipc", NULL, cli_set_flag, FIELD(lacks_ipc),
	  "leave out instructions per cycle" },
	{ "", "disable-mon-llc_miss", NULL, cli_set_flag, FIELD(lacks_misses),
	  "leave out cache misses" },
	{ 0 },
};

const struct meter_type mon_meter = {
	.name = "rec-mon",
	.help_title = "Cache occupancy and memory bandwidth",
	.options = options,
	.size = sizeof(struct mon),
	.is_requested = is_requested,
	.has_own_targets = has_own_targets,
	.prepare = prepare,
	.open = open_meter,
	.start = start,
	.poll = poll_meter,
	.close = close_meter,
};
