/* Gives lperf's samples what they lack, a CPU and a time that we can trust, and decodes them. */
#pragma once

#include "record/sources/decoder.h"
#include "record/sources/lperf_threads.h"
#include "record/sources/ring.h"

struct lperf_samples {
	struct decoder decoder;
	const struct lperf_threads *threads;
	bool has_foreign_clock;
};

void lperf_samples_init(struct lperf_samples *samples, struct collector *collector,
			const struct lperf_threads *threads, uint32_t rate_hz);
void lperf_samples_deinit(struct lperf_samples *samples);

/* Takes all that is in the ring of a session that began at `start_ns`. Returns the time. */
uint64_t lperf_samples_take(struct lperf_samples *samples, struct ring *ring, uint64_t start_ns);
