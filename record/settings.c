#include "record/settings.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/parse.h"
#include "record/cpus.h"

#define FIELD(name) offsetof(struct settings, name)
#define LARGEST_STACK_SIZE (64 << 10)
#define LARGEST_RING_SIZE (1 << 30)
#define SMALLEST_MAX_SIZE (16 << 10)
#define MAX_SAMPLED_EVENTS 64

const char *const stack_mode_names[] = { "dwarf", "fp", "none", NULL };

static bool set_rate(void *field, const char *argument, struct error *error)
{
	static const struct unit units[] = {
		{ "", 1 }, { "hz", 1 }, { "k", 1e3 }, { "khz", 1e3 }, { NULL, 0 }
	};
	double rate;

	if (!parse_quantity(argument, units, &rate) || rate < 1 || rate != (double)(uint64_t)rate)
		return error_usage(
			error, "'%s' is not a whole number of samples a second, such as 999 or 4k",
			argument);
	*(uint64_t *)field = (uint64_t)rate;
	return true;
}

static bool set_stack_size(void *field, const char *argument, struct error *error)
{
	return cli_set_size(field, argument, error) &&
	       (*(uint64_t *)field <= LARGEST_STACK_SIZE ||
		error_usage(error, "the kernel copies at most 64K of a stack"));
}

static bool set_ring_size(void *field, const char *argument, struct error *error)
{
	return cli_set_size(field, argument, error) && (*(uint64_t *)field <= LARGEST_RING_SIZE ||
							error_usage(error, "a ring is at most 1G"));
}

static bool set_max_size(void *field, const char *argument, struct error *error)
{
	return cli_set_size(field, argument, error) &&
	       (*(uint64_t *)field >= SMALLEST_MAX_SIZE ||
		error_usage(error, "a trace needs at least 16K"));
}

/* Also takes perf's `dwarf,SIZE`. */
static bool set_stacks(void *field, const char *argument, struct error *error)
{
	struct settings *settings = field;
	const char *size = strchr(argument, ',');
	AUTO_FREE char *name = string_copy_prefix(argument, strcspn(argument, ","));
	int mode;

	if (!cli_choose(name, stack_mode_names, &mode, error))
		return false;
	settings->stacks = (enum stack_mode)mode;
	settings->names_stack_mode = true;
	if (size && mode != STACKS_DWARF)
		return error_usage(error, "only dwarf takes a size");
	return !size || set_stack_size(&settings->stack_size, size + 1, error);
}

/* In perf, -g asks for stacks. Ours are right without frame pointers, so it gets those. */
static bool set_any_stacks(void *field, const char *argument, struct error *error)
{
	if (*(enum stack_mode *)field == STACKS_UNSET)
		*(enum stack_mode *)field = STACKS_DWARF;
	return true;
}

static bool set_backend(void *field, const char *argument, struct error *error)
{
	static const char *const names[] = { "auto", "perf", "lperf", NULL };

	return cli_choose(argument, names, field, error);
}

/* perf counts this in milliseconds and pqos in tenths of a second, so a bare number is unclear. */
static bool set_interval(void *field, const char *argument, struct error *error)
{
	if (!argument[strspn(argument, "0123456789. ")])
		return error_usage(error, "the interval needs a unit, such as 100ms or 1s");
	return cli_set_duration(field, argument, error) &&
	       (*(uint64_t *)field >= NS_PER_MS ||
		error_usage(error, "the interval is at least 1ms"));
}

const struct cli_option sampling_options[] = {
	{ "Ff", "frequency freq", "HZ", set_rate, FIELD(rate_hz),
	  "samples a second (999; lperf: 100)" },
	{ "", "period", "N", cli_set_count, FIELD(period), "sample every Nth event instead" },
	{ "e", "event", "EVENT", cli_add_text, FIELD(event_words),
	  "what to sample, in perf's spelling (cpu-clock)" },
	{ "", "stacks call-graph", "MODE", set_stacks, 0,
	  "dwarf: unwind tables (default); fp: frame pointers; none" },
	{ "g", "with-stacks", NULL, set_any_stacks, FIELD(stacks), "take stacks, as by default" },
	{ "", "off-cpu", NULL, cli_set_flag, FIELD(is_off_cpu),
	  "also record where threads wait, and for how long" },
	{ "", "stack-size", "SIZE", set_stack_size, FIELD(stack_size),
	  "bytes of stack copied for each sample (64K)" },
	{ "", "ring-size", "SIZE", set_ring_size, FIELD(ring_size),
	  "bytes in each CPU's ring (what the limits allow, up to 8M)" },
	{ "", "backend", "NAME", set_backend, FIELD(backend),
	  "auto (default): perf, else lperf; perf; lperf: OpenHarmony's /dev/lperf" },
	{ 0 },
};

const struct cli_option recording_options[] = {
	{ "o", "output", "FILE", cli_set_text, FIELD(output),
	  "the trace (run.trc); - is standard output" },
	{ "d", "duration", "TIME", cli_set_duration, FIELD(duration_ns),
	  "stop after 5, 2.5s, 300ms, 2m, 1h, ... (Ctrl-C, or the targets' exit)" },
	{ "i", "interval", "TIME", set_interval, FIELD(interval_ns), "time between readings (1s)" },
	{ "", "last", "TIME", cli_set_duration, FIELD(keep_last_ns),
	  "keep only the last TIME, in memory; write it at exit and on SIGUSR1" },
	{ "", "max-size", "SIZE", set_max_size, FIELD(max_size),
	  "stop at this size; with --last, the memory to use (64M)" },
	{ "", "with-args", NULL, cli_set_flag, FIELD(with_args),
	  "also store command-line arguments and the host name" },
	{ "", "sysfs", "DIR", cli_set_text, FIELD(sysfs), "read sysfs from DIR (/sys)" },
	{ "q", "quiet", NULL, cli_set_flag, FIELD(is_quiet), "print nothing but errors" },
	{ "v", "verbose", NULL, cli_set_flag, FIELD(is_verbose), "print debugging detail" },
	{ 0 },
};

void settings_init(struct settings *settings)
{
	*settings = (struct settings){
		.output = "run.trc",
		.duration_ns = FOREVER,
		.interval_ns = NS_PER_S,
		.sysfs = SYSFS_DEFAULT,
		.stacks = STACKS_UNSET,
	};
}

bool settings_complete(struct settings *settings, bool has_meter, struct error *error)
{
	settings->asks_for_samples = settings->rate_hz || settings->period ||
				     settings->event_words.count ||
				     settings->stacks != STACKS_UNSET || settings->is_off_cpu;

	if (settings->is_quiet || settings->is_verbose)
		log_set_level(settings->is_verbose ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR);
	if (settings->rate_hz && settings->period)
		return error_usage(error, "-F and --period cannot be used together");
	if (settings->stacks == STACKS_UNSET)
		settings->stacks = STACKS_DWARF;
	if ((!has_meter || settings->asks_for_samples) && !settings->event_words.count)
		vector_push(&settings->event_words, string_copy("cpu-clock"));
	vector_for_each (word, &settings->event_words) {
		if (!event_list_parse(&settings->events, *word, settings->sysfs, error))
			return false;
	}
	return settings->events.count <= MAX_SAMPLED_EVENTS ||
	       error_usage(error, "at most %d events can be sampled at once", MAX_SAMPLED_EVENTS);
}

void settings_deinit(struct settings *settings)
{
	string_vector_deinit(&settings->event_words);
	event_list_deinit(&settings->events);
}
