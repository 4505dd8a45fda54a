/* Each CPU's recent clock readings, from which the write thread gives samples their MHz. */
#pragma once

#include "common/vector.h"
#include "record/messages.h"

struct clock_reading {
	uint64_t time_ns;
	uint32_t mhz; /* 0: unknown from here on */
};

struct cpu_clock {
	VECTOR(struct clock_reading) readings; /* in time order */
	uint64_t reach_ns;
};

/* Zeroed is empty. */
struct clock_history {
	VECTOR(struct cpu_clock) cpus;
};

void clock_history_add(struct clock_history *history, struct clock_role role,
		       struct clock_reading reading);

/* 0 if unknown. */
uint32_t clock_history_mhz(const struct clock_history *history, int cpu, uint64_t time_ns);

/* Drops what no sample from `time_ns` on needs. */
void clock_history_forget(struct clock_history *history, uint64_t time_ns);
void clock_history_deinit(struct clock_history *history);
