/*
 * `--off-cpu`. Context switch records give every wait's length, so totals are exact. A stack is
 * taken as a thread leaves the CPU, but only up to a rate: a wait without one borrows that of the
 * thread's latest wait of about the same length, and says so. A long wait without one, as at
 * attach, has it read from the sleeping thread.
 */
#pragma once

#include "record/collector.h"

/* From then on the collector's tasks report their waits. */
struct waits *waits_create(struct collector *collector, bool takes_stacks);
void waits_destroy(struct waits *waits);

/* The stack with which the task is about to leave the CPU. */
void waits_take_stack(struct waits *waits, struct task *task, const struct perf_sample *sample);

/* Records what has passed of the waits that are open: of the long ones, or with `wants_all` of all.
 */
void waits_report_open(struct waits *waits, uint64_t time_ns, bool wants_all);
