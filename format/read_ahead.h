/*
 * Takes a reader's steps on another thread, one ahead of the caller, who sees a copy of the
 * segment. The reader is at rest after TRACE_STEP_RECORDING, so it may be narrowed then, and after
 * the last step. At no other time may it be used, or this be destroyed.
 */
#pragma once

#include "format/reader.h"

struct read_ahead;

/* NULL if there can be no thread. */
struct read_ahead *read_ahead_create(struct trace_reader *reader);
void read_ahead_destroy(struct read_ahead *ahead);

/* As trace_reader_next. */
enum trace_step read_ahead_next(struct read_ahead *ahead, struct trace_position *position,
				struct error *error);
