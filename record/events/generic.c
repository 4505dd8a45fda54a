#include "record/events/generic.h"

#include <linux/perf_event.h>

#include "common/parse.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct generic_event plain_events[] = {
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "context-switches cs", SOFTWARE(CONTEXT_SWITCHES), .needs_kernel = true },
	{ "cpu-migrations migrations", SOFTWARE(CPU_MIGRATIONS), .needs_kernel = true },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES), .needs_kernel = true },
	{ "cycles cpu-cycles", HARDWARE(CPU_CYCLES), .arm_alias = "cpu_cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS), .arm_alias = "inst_retired" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES), .arm_alias = "l1d_cache" },
	{ "cache-misses", HARDWARE(CACHE_MISSES), .arm_alias = "l1d_cache_refill" },
	{ "branches branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS),
	  .arm_alias = "br_retired" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), .arm_alias = "br_mis_pred" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), .arm_alias = "bus_cycles" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  .arm_alias = "stall_frontend" },
	{ "stalled-cycles-backend idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  .arm_alias = "stall_backend" },
};

/* In the order of the kernel's numbers for caches, operations and results. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",      "branch",    "node" };
static const char *const accesses[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define ACCESS_COUNT (ARRAY_SIZE(accesses) * PERF_COUNT_HW_CACHE_RESULT_MAX)
#define EVENT_COUNT (ARRAY_SIZE(plain_events) + ARRAY_SIZE(caches) * ACCESS_COUNT)

/* Event number `index` of all. Its names are appended to `names`. */
static struct generic_event event_at(size_t index, string_vector *names)
{
	if (index < ARRAY_SIZE(plain_events)) {
		parse_split(plain_events[index].names, " ", names);
		return plain_events[index];
	}
	index -= ARRAY_SIZE(plain_events);

	size_t cache = index / ACCESS_COUNT;
	size_t operation = index % ACCESS_COUNT / PERF_COUNT_HW_CACHE_RESULT_MAX;
	size_t result = index % PERF_COUNT_HW_CACHE_RESULT_MAX;

	vector_push(names, string_format("%s-%s", caches[cache], accesses[operation][result]));
	return (struct generic_event){ .type = PERF_TYPE_HW_CACHE,
				       .config =
					       (uint32_t)(cache | operation << 8 | result << 16) };
}

bool generic_event_find(const char *name, struct generic_event *event)
{
	for (size_t i = 0; i < EVENT_COUNT; i++) {
		CLEANUP(string_vector_deinit) string_vector names = { 0 };

		*event = event_at(i, &names);
		vector_for_each (known, &names) {
			if (!strcasecmp(*known, name))
				return true;
		}
	}
	return false;
}

void generic_event_names(string_vector *names, bool with_aliases)
{
	for (size_t i = 0; i < EVENT_COUNT; i++) {
		size_t first = names->count;

		event_at(i, names);
		while (!with_aliases && names->count > first + 1)
			free(names->items[--names->count]);
	}
}

char *generic_event_name(uint32_t type, uint64_t config)
{
	/* On hybrid cores, the upper half says which kind of core. */
	if (type != PERF_TYPE_SOFTWARE)
		config &= PERF_HW_EVENT_MASK;
	for (size_t i = 0; i < EVENT_COUNT; i++) {
		CLEANUP(string_vector_deinit) string_vector names = { 0 };
		struct generic_event event = event_at(i, &names);

		if (event.type == type && event.config == config)
			return string_copy(*names.items);
	}
	return NULL;
}
