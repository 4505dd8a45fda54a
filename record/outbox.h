/* One thread's messages for the write thread, collected until it sends them. Text is copied. */
#pragma once

#include "common/error.h"
#include "record/messages.h"
#include "record/queue.h"

/* Zeroed, with `queue` and `lane` set, is empty. */
struct outbox {
	struct queue *queue;
	enum queue_lane lane;
	byte_buffer messages;
	uint64_t dropped[TRACE_GAP_KINDS]; /* while the queue was full */
	uint32_t event_count;
	bool is_uncounted[TRACE_MAX_EVENTS]; /* waits, and secondary events */
};

/* `time_ns`: nothing so far is later. */
void outbox_send(struct outbox *outbox, uint64_t time_ns);
void outbox_deinit(struct outbox *outbox);

/* False, and the thing is counted as lost, while the queue is full. */
bool outbox_has_room_for(struct outbox *outbox, enum trace_gap_kind loss);

/* The caller fills the message and its `added` locations. */
struct sample_message *outbox_sample(struct outbox *outbox, size_t added);
void outbox_thread(struct outbox *outbox, uint32_t slot, const struct trace_thread *thread);
/* Its `thread` is a slot. */
void outbox_usage(struct outbox *outbox, struct trace_usage usage);
void outbox_module(struct outbox *outbox, const struct module_message *message);
void outbox_module_gone(struct outbox *outbox, uint32_t slot);
void outbox_jit_map(struct outbox *outbox, const struct jit_message *message);
void outbox_gap(struct outbox *outbox, enum trace_gap_kind kind, uint64_t time_ns, uint64_t count);
void outbox_dump(struct outbox *outbox, uint64_t time_ns);

/* A row of `rep --info`. */
void outbox_fact(struct outbox *outbox, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* Returns the event's number. Only the drain thread adds events. */
uint8_t outbox_event(struct outbox *outbox, const struct trace_event *event);

/* Returns the slot to put in `trace_reading.series`. `clock` may be NULL. */
uint32_t outbox_series(struct outbox *outbox, const struct trace_series *series,
		       const struct clock_role *clock);
void outbox_reading(struct outbox *outbox, const struct trace_reading *reading);
