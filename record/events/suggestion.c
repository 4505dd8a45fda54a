#include "record/events/suggestion.h"

#include <stdio.h>
#include <sys/param.h>

#include "common/text.h"

#define MAX_SUGGESTIONS 3
#define SHORTEST_PART 4

/* A part of a name, as `sched_switch` is, counts as one slip. */
static size_t distance(const char *name, const char *known)
{
	return strlen(name) >= SHORTEST_PART && strcasestr(known, name)
		       ? 1
		       : text_distance(name, known);
}

bool suggest_nearest(const char *noun, const char *name, const string_vector *known,
		     struct error *error)
{
	char list[sizeof(error->text) / 2] = "";
	size_t least = strlen(name) / 2 + 1;
	size_t count = 0;

	vector_for_each (candidate, known)
		least = MIN(least, distance(name, *candidate));
	vector_for_each (candidate, known) {
		if (count < MAX_SUGGESTIONS && distance(name, *candidate) == least)
			snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
				 count++ ? " or " : "", *candidate);
	}
	return error_usage(error, "unknown %s '%s'; %s%s%srec --list-events lists all", noun, name,
			   count ? "did you mean " : "", list, count ? "? " : "");
}
