/* Puts messages into the trace's open block, restating in each segment whatever they refer to. */
#pragma once

#include "format/writer.h"
#include "record/messages.h"

struct transcriber;

struct transcriber *transcriber_create(struct trace_writer *writer);
void transcriber_destroy(struct transcriber *transcriber);

/* Takes any message but MESSAGE_DUMP, and frees what it owns. */
void transcriber_take(struct transcriber *transcriber, const struct message_header *message);

/* No sample will be much earlier than this any more. */
void transcriber_advance(struct transcriber *transcriber, uint64_t time_ns);
void transcriber_start_segment(struct transcriber *transcriber, uint64_t time_ns);
