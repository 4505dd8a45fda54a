#include "record/facts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "common/file.h"
#include "common/text.h"
#include "common/version.h"

/* Enough for the first CPU. Reading on can wake each of the others. */
#define CPUINFO_SIZE 1024
#define MAX_ARGUMENTS_SIZE (1 << 20)

static void record_cpu_model(struct outbox *outbox, const char *sysfs)
{
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char text[CPUINFO_SIZE] = "";
	const char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "model name") : NULL;
	const char *value = line ? strstr(line, ": ") : NULL;

	if (value)
		return outbox_fact(outbox, "cpu_model", "%.*s", (int)strcspn(value + 2, "\n"),
				   value + 2);

	/* Arm kernels name the board instead, and number the core. */
	AUTO_FREE char *board = file_read_text("%s/firmware/devicetree/base/model", sysfs);
	AUTO_FREE char *core =
		file_read_text("%s/devices/system/cpu/cpu0/regs/identification/midr_el1", sysfs);

	if (board || core)
		outbox_fact(outbox, "cpu_model", "%s%s%s%s", board ? board : "",
			    board && core ? ", " : "", core ? "MIDR " : "", core ? core : "");
}

static void add_word(byte_buffer *line, const char *word)
{
	AUTO_FREE char *quoted = text_shell_word(word);

	if (line->count)
		vector_last(line) = ' ';
	buffer_put_string(line, quoted, TRACE_MAX_NAME);
}

static void record_arguments_of(struct outbox *outbox, uint32_t pid)
{
	AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/cmdline", pid);
	AUTO_FREE char *key = string_format("command_%" PRIu32, pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_VECTOR byte_buffer words = { 0 };
	AUTO_VECTOR byte_buffer line = { 0 };

	if (fd < 0 || !file_read_all(fd, &words, MAX_ARGUMENTS_SIZE) || !words.count)
		return;
	vector_push(&words, 0);
	for (size_t at = 0; at + 1 < words.count; at += strlen((char *)words.items + at) + 1)
		add_word(&line, (char *)words.items + at);
	outbox_fact(outbox, key, "%s", line.items);
}

static void record_arguments(struct outbox *outbox, const struct targets *targets, char **command)
{
	AUTO_VECTOR byte_buffer line = { 0 };

	for (; command && *command; command++)
		add_word(&line, *command);
	if (line.count)
		outbox_fact(outbox, "command", "%s", line.items);
	for (size_t i = 0; targets->kind != TARGET_COMMAND && i < targets->pids.count; i++)
		record_arguments_of(outbox, targets->pids.items[i]);
}

void facts_record(struct outbox *outbox, const struct settings *settings,
		  const struct targets *targets, char **command)
{
	struct utsname system;

	uname(&system);
	outbox_fact(outbox, "target", "%s", targets->description);
	outbox_fact(outbox, "arch", "%s", system.machine);
	outbox_fact(outbox, "kernel", "%s", system.release);
	record_cpu_model(outbox, settings->sysfs);
	outbox_fact(outbox, "cpus", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	outbox_fact(outbox, "rec_version", RECREP_VERSION);
	if (settings->with_args) {
		outbox_fact(outbox, "host", "%s", system.nodename);
		record_arguments(outbox, targets, command);
	}
}
