/*
 * /dev/lperf, OpenHarmony's sampling device. A session samples a fixed list of threads for a
 * limited time, into a ring that the driver maps and unmaps itself. See docs/lperf.md.
 */
#pragma once

#include "common/error.h"
#include "common/vector.h"
#include "record/sources/ring.h"

#define LPERF_PATH "/dev/lperf"
#define LPERF_MAX_THREADS 10
#define LPERF_MAX_RATE_HZ 200
#define LPERF_MAX_DURATION_MS 10000

struct lperf_session {
	int fd; /* -1 while it is closed */
	struct ring ring;
};

/* Whether the device can be opened. If not, the error says why, and the fix. */
bool lperf_probe(struct error *error);

/* Everything up to the start. `tids` has 1 to LPERF_MAX_THREADS ids. */
bool lperf_session_open(struct lperf_session *session, uint32_t rate_hz, const u32_vector *tids,
			struct error *error);
bool lperf_session_start(const struct lperf_session *session, struct error *error);
bool lperf_session_has_hung_up(const struct lperf_session *session);

/* The ring can still be read after this, until the session is closed. */
void lperf_session_stop(const struct lperf_session *session);
void lperf_session_close(struct lperf_session *session);
