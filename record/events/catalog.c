#include "record/events/catalog.h"

#include <errno.h>
#include <stdio.h>

#include "common/log.h"
#include "common/metrics.h"
#include "common/text.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/suggestion.h"
#include "record/events/tracepoints.h"
#include "record/perf_open.h"

static void add_pmu_events(const char *sysfs, string_vector *names)
{
	CLEANUP(string_vector_deinit) string_vector pmus = { 0 };

	pmu_list(sysfs, &pmus);
	vector_for_each (pmu, &pmus) {
		CLEANUP(string_vector_deinit) string_vector aliases = { 0 };

		pmu_list_events(sysfs, *pmu, &aliases);
		vector_for_each (alias, &aliases)
			vector_push(names, string_format("%s/%s/", *pmu, *alias));
	}
}

static bool add_tracepoints(const char *sysfs, string_vector *names, struct error *error)
{
	CLEANUP(tracepoint_list_deinit) tracepoint_list tracepoints = { 0 };

	if (!tracepoints_find(sysfs, "*", &tracepoints, error))
		return false;
	vector_for_each (tracepoint, &tracepoints)
		vector_push(names, string_copy(tracepoint->name));
	return true;
}

bool catalog_reject(const char *sysfs, const char *name, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };

	generic_event_names(&names, true);
	add_pmu_events(sysfs, &names);
	add_tracepoints(sysfs, &names, error);
	return suggest_nearest("event", name, &names, error);
}

static size_t print_line(const char *name, const char *part, const char *kind)
{
	AUTO_FREE char *shown = text_printable(name);

	return strcasestr(name, part) && printf("%-47s %s\n", shown, kind) > 0;
}

/* Only opening it tells. A refusal for lack of privilege says nothing about the hardware. */
static bool is_supported(const char *sysfs, const char *name)
{
	CLEANUP(event_list_deinit) event_list events = { 0 };
	struct perf_event_attr attr = { .disabled = true, .exclude_kernel = true };
	struct error ignored;

	if (!event_list_parse(&events, name, sysfs, &ignored))
		return false;
	event_spec_apply(events.items, &attr);

	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);

	return fd >= 0 || errno == EACCES || errno == EPERM;
}

static size_t print_generic_events(const char *sysfs, const char *part)
{
	static const char *const kinds[] = { [PERF_TYPE_HARDWARE] = "hardware",
					     [PERF_TYPE_SOFTWARE] = "software",
					     [PERF_TYPE_HW_CACHE] = "cache" };
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	struct generic_event event;
	size_t count = 0;

	generic_event_names(&names, false);
	vector_for_each (name, &names) {
		generic_event_find(*name, &event);

		AUTO_FREE char *kind =
			string_format("%s%s", kinds[event.type],
				      is_supported(sysfs, *name) ? "" : ", not supported here");

		count += print_line(*name, part, kind);
	}
	return count;
}

bool catalog_print(const char *sysfs, const char *part, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	size_t count = print_generic_events(sysfs, part);

	for (const struct metric *metric = metrics; metric->name; metric++)
		count += print_line(metric->name, part, "metric, for -M");
	add_pmu_events(sysfs, &names);
	if (!add_tracepoints(sysfs, &names, error))
		log_note("tracepoints are left out: %s", error->text);
	vector_for_each (name, &names)
		count += print_line(*name, part, strchr(*name, '/') ? "PMU" : "tracepoint");
	if (fflush(stdout))
		return error_set(error, "cannot write standard output: %m");
	return count || error_set(error, "no event has '%s' in its name", part);
}
