/* The options that choose samples. */
#pragma once

#include <regex.h>

#include "common/cli.h"
#include "report/model.h"

struct time_bound {
	uint64_t us;
	bool is_given;
	bool is_time_of_day;
};

struct time_range {
	struct time_bound from;
	struct time_bound to;
};

/* Zeroed lets everything through. */
struct filter {
	u32_vector tids;
	u32_vector pids;
	u32_vector cpus;
	string_vector comms;
	string_vector cgroups;
	const char *event;
	struct time_range time;
	const char *focus_text;
	regex_t focus;
	VECTOR(uint8_t) focus_of_function; /* caches */
	VECTOR(bool) focus_of_stack;
};

extern const struct cli_option filter_options[];

void filter_deinit(struct filter *filter);

bool filter_has_threads(const struct filter *filter);
bool filter_has_time(const struct filter *filter);

/* Any but --event. */
bool filter_is_given(const struct filter *filter);

/* For a filter that has an event. `cycles` also means `cycles:u`. */
bool filter_names_event(const struct filter *filter, const char *event);
bool filter_selects_thread(const struct filter *filter, const struct model *model, uint32_t thread);
bool filter_selects_cgroup(const struct filter *filter, const char *cgroup);
bool filter_selects_stack(struct filter *filter, const struct model *model, uint32_t stack);

/* In microseconds from a recording's start. */
struct time_window {
	uint64_t from_us;
	uint64_t to_us;        /* excluded */
	uint64_t ambiguous_us; /* a time of day that was taken as past comes round again */
};

/* Seconds count from `offset_us` before the start, where the earlier recordings of a merge are. */
bool filter_time_window(const struct filter *filter, const struct trace_wall_clock *clock,
			uint64_t start_us, uint64_t offset_us, struct time_window *window,
			struct error *error);
