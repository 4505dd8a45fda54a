/*
 * What the drain and meter threads tell the write thread. Threads, modules and series are known by
 * slots, which outlast segments. A message owns what it points to, and the write thread frees it.
 * Times are nanoseconds.
 */
#pragma once

#include "common/buffer.h"
#include "format/trace.h"

enum message_kind {
	MESSAGE_SAMPLE,
	MESSAGE_THREAD,
	MESSAGE_USAGE,
	MESSAGE_MODULE,
	MESSAGE_MODULE_GONE,
	MESSAGE_JIT_MAP,
	MESSAGE_EVENT,
	MESSAGE_SERIES,
	MESSAGE_READING,
	MESSAGE_GAP,
	MESSAGE_FACT,
	MESSAGE_DUMP,
	MESSAGE_KINDS,
};

/* Followed by `size` bytes, a multiple of 8. */
struct message_header {
	uint32_t kind;
	uint32_t size;
};

struct sample_message {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t thread_slot;
	int16_t cpu;
	uint8_t event;
	uint8_t end : 7;
	uint8_t is_counted : 1; /* it is a sample proper: no wait, and of no secondary event */
	uint32_t kept;          /* frames from the root that are as in this CPU's previous sample */
	uint32_t added;
	uint64_t locations[]; /* leaf first */
};

struct thread_message {
	uint32_t slot;
	struct trace_thread thread;
};

enum module_kind {
	MODULE_FILE,
	MODULE_KERNEL,
	MODULE_JIT,
	MODULE_UNKNOWN
};

struct module_message {
	uint32_t slot;
	enum module_kind kind;
	uint32_t flags; /* enum trace_module_flag, beyond what `kind` implies */
	bool is_running_kernel;
	uint32_t ancestor_slot; /* these two are as in `struct module`; 0 if it has none */
	uint64_t inherited_steps;
	char *path;
	char *root;
	char *build_id;
	struct elf_file *file;   /* or NULL */
	struct symbols *symbols; /* or NULL, to read them from the file */
};

/* A perf map now has `size` bytes, the last of which were written at `written_ns`. */
struct jit_message {
	uint32_t slot;
	int fd; /* the first time; then -1 */
	uint64_t size;
	uint64_t written_ns;
};

/* Makes a series the source of one CPU's clock, in MHz, for the samples taken on it. */
struct clock_role {
	int cpu;
	/* 0: a reading holds until the next. Else it stands for this long on either side. */
	uint64_t reach_ns;
};

struct series_message {
	uint32_t slot;
	struct trace_series series;
	bool is_clock;
	struct clock_role clock;
};

/* NULL past the last. */
static inline const struct message_header *message_at(const byte_buffer *messages, size_t offset)
{
	return offset < messages->count ? (const void *)(messages->items + offset) : NULL;
}

static inline const struct message_header *message_after(const byte_buffer *messages,
							 const struct message_header *message)
{
	return message_at(messages, (size_t)((const uint8_t *)(message + 1) - messages->items) +
					    message->size);
}

#define messages_for_each(message, messages)                                          \
	for (const struct message_header *message = message_at(messages, 0); message; \
	     message = message_after(messages, message))

/* These free what a message points to. */
void message_deinit(const struct message_header *message);
void thread_message_deinit(const struct thread_message *message);
void series_message_deinit(const struct series_message *message);
void module_message_deinit(const struct module_message *message);

/* For messages that will never be taken, as after a failed start. Frees the buffer too. */
void messages_discard(byte_buffer *messages);
