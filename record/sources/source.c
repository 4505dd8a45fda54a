#include "record/sources/source.h"

#include "record/sources/perf_source.h"

struct source *source_open(const struct settings *settings, const struct targets *targets,
			   struct collector *collector, struct error *error)
{
	return perf_source_open(settings, targets, collector, error);
}
