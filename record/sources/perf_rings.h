/*
 * Two rings for each CPU: one for samples, and a small one for side-band records, which so survive
 * when samples overflow. The rings belong to idle events on `rec` itself, and outlive any target.
 */
#pragma once

#include "common/error.h"
#include "common/vector.h"
#include "record/sources/ring.h"

enum ring_role {
	RING_SAMPLES,
	RING_SIDE_BAND,
	RING_ROLES
};

struct owned_ring {
	int fd;
	struct ring ring;
};

struct cpu_rings {
	uint32_t cpu;
	struct owned_ring rings[RING_ROLES];
};

struct perf_rings {
	VECTOR(struct cpu_rings) cpus;
	size_t sizes[RING_ROLES];
	uint64_t bytes_per_ms; /* of a busy CPU; 0 if that is unknown */
	bool were_shrunk;      /* the limit on locked memory cut them below what is usual */
};

/*
 * With `asked_size` 0, they are as large as is useful for `sample_size`, and as the limits allow.
 * CPUs that are not among `sampled` get no room for samples.
 */
bool perf_rings_init(struct perf_rings *rings, const u32_vector *cpus, const u32_vector *sampled,
		     uint64_t asked_size, size_t sample_size, uint64_t rate_hz,
		     struct error *error);
void perf_rings_deinit(struct perf_rings *rings);
