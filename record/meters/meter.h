/*
 * A meter takes readings. Each has a thread of its own, so a slow read holds up nothing else.
 * A new one is a `meter_type`, and a line in the table in `meters.c`.
 */
#pragma once

#include "record/cpu_activity.h"
#include "record/outbox.h"
#include "record/settings.h"
#include "record/targets.h"

struct meter_context {
	const struct settings *settings;
	const struct targets *targets;
	struct cpu_activity *activity;
	struct outbox outbox; /* sent after each call */
	uint64_t start_ns;    /* of the recording, from `start` on */
	int wake_fd;          /* -1; if the meter sets it, input there causes a poll too */
};

/*
 * `meter` is `size` zeroed bytes, into which its options are parsed. A type of size 0 is a second
 * thread for the one before it in the table, and shares its bytes.
 */
struct meter_type {
	const char *name;
	const char *help_title;
	const struct cli_option *options;
	size_t size;

	/* Whether its options ask for it. NULL for a meter that is in every recording. */
	bool (*is_requested)(const void *meter);

	/* Whether those options name all that it measures. May be NULL. */
	bool (*has_own_targets)(const void *meter);

	/*
	 * Checks its options before anything is started. One that only asks for a list is answered
	 * here, and then nothing is recorded. May be NULL.
	 */
	bool (*prepare)(void *meter, const struct settings *settings, bool *is_answered,
			struct error *error);
	bool (*open)(void *meter, struct meter_context *context, struct error *error);

	/* The recording begins; a launched command is let go after this. May be NULL. */
	void (*start)(void *meter, struct meter_context *context);

	/* Called at the start and when due; forced at a dump and the end. Returns when next due. */
	uint64_t (*poll)(void *meter, struct meter_context *context, bool is_forced);

	/* Called whether or not `open` was, or succeeded. */
	void (*close)(void *meter);
};
