/* The PMUs that sysfs describes, in bus/event_source/devices. */
#pragma once

#include "record/events/event.h"

/* For the functions of file.h; the first two arguments are the sysfs root and the PMU's name. */
#define PMU_PATH "%s/bus/event_source/devices/%s"

#define PMU_CONFIG_WORDS 3

/* Where a term's value goes: its low bits fill the bits of `mask`, upwards. */
struct pmu_format {
	unsigned int word;
	uint64_t mask;
};

bool pmu_read_format(const char *sysfs, const char *pmu, const char *term,
		     struct pmu_format *format, struct error *error);

/* Each appends names: of all PMUs, of those that serve one kind of core, of a PMU's events. */
void pmu_list(const char *sysfs, string_vector *pmus);
void pmu_list_cores(const char *sysfs, string_vector *pmus);
void pmu_list_events(const char *sysfs, const char *pmu, string_vector *aliases);
bool pmu_has_event(const char *sysfs, const char *pmu, const char *alias);

/* Fills a spec from `terms`, which is what stands between the slashes of `pmu/a=1,b/`. */
bool pmu_parse_event(const char *sysfs, const char *pmu, const char *terms, struct event_spec *spec,
		     struct error *error);
