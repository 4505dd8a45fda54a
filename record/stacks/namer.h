/*
 * On the write thread: turns locations into the trace's frames. Each distinct address is looked up
 * once a segment, and its module and function are written when they are first needed.
 */
#pragma once

#include "format/writer.h"
#include "record/messages.h"

struct namer;

struct namer *namer_create(struct trace_writer *writer);
void namer_destroy(struct namer *namer);

/* Takes over what the messages own. */
void namer_add_module(struct namer *namer, const struct module_message *message);
void namer_grow_jit_map(struct namer *namer, const struct jit_message *message);
void namer_remove_module(struct namer *namer, uint32_t slot);

/* Frames that were handed out earlier mean nothing in the new segment. */
void namer_start_segment(struct namer *namer);

/* The sample's whole stack as frames, root first; they hold until the next call for its CPU. */
const u32_vector *namer_stack(struct namer *namer, const struct sample_message *sample);
