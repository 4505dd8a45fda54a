#include "record/sources/source.h"

#include "common/log.h"
#include "record/perf_open.h"
#include "record/sources/lperf_device.h"
#include "record/sources/lperf_source.h"
#include "record/sources/perf_source.h"

/* Where neither works, perf is the one to explain. */
static bool falls_back_to_lperf(void)
{
	struct perf_abilities abilities;
	struct error no_lperf;
	struct error no_perf;

	if (!lperf_probe(&no_lperf) || perf_probe(&abilities, &no_perf))
		return false;
	log_note("falling back to lperf, whose stacks need frame pointers: %s", no_perf.text);
	return true;
}

struct source *source_open(const struct settings *settings, const struct targets *targets,
			   struct collector *collector, struct error *error)
{
	if (settings->backend == BACKEND_LPERF ||
	    (settings->backend == BACKEND_AUTO && falls_back_to_lperf()))
		return lperf_source_open(settings, targets, collector, error);
	return perf_source_open(settings, targets, collector, error);
}
