/* The options of `rec` that are not a target's or a meter's own. */
#pragma once

#include "common/cli.h"
#include "record/events/event.h"

enum stack_mode {
	STACKS_DWARF,
	STACKS_FP,
	STACKS_NONE,
	STACKS_UNSET
};

enum backend {
	BACKEND_AUTO,
	BACKEND_PERF,
	BACKEND_LPERF
};

extern const char *const stack_mode_names[];

/* A number that is 0 was not given. */
struct settings {
	const char *output;
	uint64_t duration_ns;
	uint64_t keep_last_ns;
	uint64_t max_size;
	uint64_t interval_ns; /* between readings */
	const char *sysfs;
	bool with_args;
	bool is_quiet;
	bool is_verbose;

	uint64_t rate_hz;
	uint64_t period;
	string_vector event_words;
	enum stack_mode stacks;
	bool names_stack_mode; /* rather than taking the default, as -g does */
	bool is_off_cpu;
	uint64_t stack_size;
	uint64_t ring_size;
	int backend;

	/* From settings_complete. */
	bool asks_for_samples; /* by an option, and not just by default */
	event_list events;     /* empty if no samples are taken */
};

extern const struct cli_option sampling_options[];
extern const struct cli_option recording_options[];

void settings_init(struct settings *settings);

/* Checks them and fills in defaults. A meter that was asked for turns sampling off by default. */
bool settings_complete(struct settings *settings, bool has_meter, struct error *error);
void settings_deinit(struct settings *settings);
