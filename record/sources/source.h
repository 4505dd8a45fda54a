/* A source of samples. It runs on the drain thread, and feeds the collector. */
#pragma once

#include "record/collector.h"
#include "record/settings.h"
#include "record/targets.h"

/* A record is stamped before it is written, so the newest may not all be visible yet. */
#define SOURCE_VISIBILITY_DELAY_NS (250 * NS_PER_US)

struct source;

struct source_ops {
	/* Sampling begins; a launched command is let go after this. Returns the time. */
	uint64_t (*start)(struct source *source);

	/* Takes what has arrived. Returns the time up to which everything has been taken. */
	uint64_t (*drain)(struct source *source);

	/* Whether all that it samples has exited. Asked about ten times a second. */
	bool (*has_ended)(struct source *source);

	/* Sampling ends, and the rest is taken. Returns the time. */
	uint64_t (*stop)(struct source *source);
	void (*destroy)(struct source *source);
};

/* The first member of each source's own struct. */
struct source {
	const struct source_ops *ops;
	int_vector fds; /* fixed once it is open; one becomes readable when it is time to drain */
	bool only_follows_frame_pointers;
};

/* Opens the backend that the settings ask for. */
struct source *source_open(const struct settings *settings, const struct targets *targets,
			   struct collector *collector, struct error *error);
