#include "record/outbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/clock.h"

static void *add_message(struct outbox *outbox, enum message_kind kind, size_t size)
{
	size = roundup(size, sizeof(uint64_t));

	struct message_header *header =
		(struct message_header *)buffer_append(&outbox->messages, sizeof(*header) + size);

	*header = (struct message_header){ .kind = kind, .size = (uint32_t)size };
	return header + 1;
}

#define ADD_MESSAGE(outbox, kind, type) ((type *)add_message(outbox, kind, sizeof(type)))

void outbox_send(struct outbox *outbox, uint64_t time_ns)
{
	for (enum trace_gap_kind kind = 0; kind < TRACE_GAP_KINDS; kind++) {
		outbox_gap(outbox, kind, time_ns, outbox->dropped[kind]);
		outbox->dropped[kind] = 0;
	}
	/* An empty batch of samples still says that time has passed. */
	if (outbox->messages.count ||
	    (outbox->lane == QUEUE_SAMPLES && !queue_is_full(outbox->queue)))
		queue_add(outbox->queue, outbox->lane, &outbox->messages, time_ns);
}

void outbox_deinit(struct outbox *outbox)
{
	messages_discard(&outbox->messages);
}

bool outbox_has_room_for(struct outbox *outbox, enum trace_gap_kind loss)
{
	bool is_full = queue_is_full(outbox->queue);

	outbox->dropped[loss] += is_full;
	return !is_full;
}

struct sample_message *outbox_sample(struct outbox *outbox, size_t added)
{
	return add_message(outbox, MESSAGE_SAMPLE,
			   sizeof(struct sample_message) + added * sizeof(uint64_t));
}

void outbox_thread(struct outbox *outbox, uint32_t slot, const struct trace_thread *thread)
{
	struct thread_message *message = ADD_MESSAGE(outbox, MESSAGE_THREAD, struct thread_message);

	*message = (struct thread_message){ .slot = slot, .thread = *thread };
	message->thread.comm = string_copy(thread->comm);
	message->thread.process_comm = string_copy(thread->process_comm);
	message->thread.cgroup = string_copy(thread->cgroup);
}

void outbox_usage(struct outbox *outbox, struct trace_usage usage)
{
	*ADD_MESSAGE(outbox, MESSAGE_USAGE, struct trace_usage) = usage;
}

void outbox_module(struct outbox *outbox, const struct module_message *message)
{
	*ADD_MESSAGE(outbox, MESSAGE_MODULE, struct module_message) = *message;
}

void outbox_module_gone(struct outbox *outbox, uint32_t slot)
{
	*ADD_MESSAGE(outbox, MESSAGE_MODULE_GONE, uint32_t) = slot;
}

void outbox_jit_map(struct outbox *outbox, const struct jit_message *message)
{
	*ADD_MESSAGE(outbox, MESSAGE_JIT_MAP, struct jit_message) = *message;
}

void outbox_gap(struct outbox *outbox, enum trace_gap_kind kind, uint64_t time_ns, uint64_t count)
{
	if (count)
		*ADD_MESSAGE(outbox, MESSAGE_GAP, struct trace_gap) =
			(struct trace_gap){ kind, time_ns / NS_PER_US, count };
}

void outbox_dump(struct outbox *outbox, uint64_t time_ns)
{
	*ADD_MESSAGE(outbox, MESSAGE_DUMP, uint64_t) = time_ns;
}

void outbox_fact(struct outbox *outbox, const char *key, const char *format, ...)
{
	char value[TRACE_MAX_NAME];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	*ADD_MESSAGE(outbox, MESSAGE_FACT, struct trace_fact) =
		(struct trace_fact){ string_copy(key), string_copy(value) };
}

uint8_t outbox_event(struct outbox *outbox, const struct trace_event *event)
{
	struct trace_event *message = ADD_MESSAGE(outbox, MESSAGE_EVENT, struct trace_event);

	*message = *event;
	message->name = string_copy(event->name);
	outbox->is_uncounted[outbox->event_count] =
		event->is_secondary || event->kind > TRACE_EVENT_COUNT;
	return (uint8_t)outbox->event_count++;
}

uint32_t outbox_series(struct outbox *outbox, const struct trace_series *series,
		       const struct clock_role *clock)
{
	struct series_message *message = ADD_MESSAGE(outbox, MESSAGE_SERIES, struct series_message);

	*message = (struct series_message){
		.slot = outbox->queue->series_count++,
		.series = { string_copy(series->meter), string_copy(series->scope),
			    string_copy(series->name), string_copy(series->unit), series->kind,
			    series->scale },
		.is_clock = clock != NULL,
	};
	if (clock)
		message->clock = *clock;
	return message->slot;
}

void outbox_reading(struct outbox *outbox, const struct trace_reading *reading)
{
	if (outbox_has_room_for(outbox, TRACE_GAP_LOST_READINGS))
		*ADD_MESSAGE(outbox, MESSAGE_READING, struct trace_reading) = *reading;
}
