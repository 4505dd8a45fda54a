#include "record/messages.h"

#include "common/symbols.h"

static void free_text(const char *text)
{
	free((char *)text);
}

void thread_message_deinit(const struct thread_message *message)
{
	free_text(message->thread.comm);
	free_text(message->thread.process_comm);
	free_text(message->thread.cgroup);
}

void series_message_deinit(const struct series_message *message)
{
	free_text(message->series.meter);
	free_text(message->series.scope);
	free_text(message->series.name);
	free_text(message->series.unit);
}

void module_message_deinit(const struct module_message *message)
{
	symbols_destroy(message->symbols);
	elf_file_destroy(message->file);
	free(message->path);
	free(message->root);
	free(message->build_id);
}

void message_deinit(const struct message_header *message)
{
	const void *body = message + 1;
	const struct trace_fact *fact = body;
	const struct trace_event *event = body;
	const struct jit_message *jit = body;

	switch (message->kind) {
	case MESSAGE_THREAD:
		return thread_message_deinit(body);
	case MESSAGE_SERIES:
		return series_message_deinit(body);
	case MESSAGE_MODULE:
		return module_message_deinit(body);
	case MESSAGE_JIT_MAP:
		return memory_close_at(&(int){ jit->fd });
	case MESSAGE_EVENT:
		return free_text(event->name);
	case MESSAGE_FACT:
		free_text(fact->key);
		return free_text(fact->value);
	default:
		return;
	}
}

void messages_discard(byte_buffer *messages)
{
	messages_for_each (message, messages)
		message_deinit(message);
	vector_deinit(messages);
}
