/* The events that the kernel knows by the same number on every machine. */
#pragma once

#include "common/vector.h"

struct generic_event {
	const char *names; /* with spaces between */
	uint32_t type;
	uint32_t config;
	bool needs_kernel;
	const char *arm_alias; /* what an Arm PMU calls it in sysfs */
};

/* Case doesn't matter. */
bool generic_event_find(const char *name, struct generic_event *event);

/* Appends every name, or only the first of each event. */
void generic_event_names(string_vector *names, bool with_aliases);

/* Its first name, to be freed; NULL if it is not one of them. */
char *generic_event_name(uint32_t type, uint64_t config);
