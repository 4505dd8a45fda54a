/*
 * Whether the threads of -p or -t, or any that they have started, still live. Sampling events tell
 * that by hanging up; a counter can't, since it has no ring. So each thread gets an idle event.
 */
#pragma once

#include "record/targets.h"

/* Zeroed has ended. */
struct lineage {
	VECTOR(int) fds; /* the first is our own, and has the ring */
	void *ring;
};

/* Passes over the threads that it may not watch. */
void lineage_init(struct lineage *lineage, const struct targets *targets);
bool lineage_has_ended(struct lineage *lineage);
void lineage_deinit(struct lineage *lineage);
