#include "record/events/event.h"

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"

static const struct generic_event {
	const char *name;
	uint32_t type;
	uint32_t config;
	bool needs_kernel;
} generic_events[] = {
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true },
	{ "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true },
	{ "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, true },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

static bool parse_tracepoint(struct event_spec *spec, char *name, const char *sysfs,
			     struct error *error)
{
	*strchr(name, ':') = '/';
	spec->type = PERF_TYPE_TRACEPOINT;
	spec->needs_kernel = true;
	return file_read_number(&spec->config, "%s/kernel/tracing/events/%s/id", sysfs, name) ||
	       error_set(error, "cannot find tracepoint %s in %s/kernel/tracing: %m", spec->name,
			 sysfs);
}

static bool parse_event(struct event_spec *spec, const char *sysfs, struct error *error)
{
	AUTO_FREE char *name = string_copy(spec->name);
	char *modifiers = strrchr(name, ':');
	const struct generic_event *nearest = generic_events;

	if (modifiers && !modifiers[1 + strspn(modifiers + 1, "uk")]) {
		spec->user_only = !strcmp(modifiers, ":u");
		spec->kernel_only = !strcmp(modifiers, ":k");
		*modifiers = '\0';
	}
	if (strchr(name, ':'))
		return parse_tracepoint(spec, name, sysfs, error);
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (text_distance(name, generic_events[i].name) <
		    text_distance(name, nearest->name))
			nearest = &generic_events[i];
	}
	spec->type = nearest->type;
	spec->config = nearest->config;
	spec->needs_kernel = nearest->needs_kernel;
	return !strcmp(name, nearest->name) ||
	       error_usage(error, "unknown event '%s'; did you mean %s?", name, nearest->name);
}

static bool is_listed(const event_list *events, const char *name)
{
	vector_for_each (spec, events) {
		if (!strcmp(spec->name, name))
			return true;
	}
	return false;
}

bool event_list_parse(event_list *events, const char *text, const char *sysfs, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };

	parse_split(text, ",", &names);
	vector_for_each (name, &names) {
		if (is_listed(events, *name))
			continue;
		vector_push(events, { .name = string_copy(*name) });
		if (!parse_event(&vector_last(events), sysfs, error))
			return false;
	}
	return names.count || error_usage(error, "the list of events is empty");
}

void event_list_deinit(event_list *events)
{
	vector_for_each (spec, events) {
		free(spec->name);
		vector_deinit(&spec->cpus);
	}
	vector_deinit(events);
}

void event_spec_apply(const struct event_spec *spec, struct perf_event_attr *attr)
{
	attr->type = spec->type;
	attr->config = spec->config;
	attr->exclude_user = spec->kernel_only;
	if (spec->user_only || spec->kernel_only || spec->needs_kernel)
		attr->exclude_kernel = attr->exclude_hv = spec->user_only;
}

bool event_spec_is_clock(const struct event_spec *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE && (spec->config == PERF_COUNT_SW_CPU_CLOCK ||
						    spec->config == PERF_COUNT_SW_TASK_CLOCK);
}
