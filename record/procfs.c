#include "record/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/parse.h"
#include "record/stacks/module.h"

#define PF_KTHREAD 0x00200000

/* Fields of `stat`, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_START_TIME = 22,
	STAT_PROCESSOR = 39,
};

bool procfs_parse_stat(const char *text, struct procfs_stat *stat)
{
	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');
	uint64_t fields[STAT_PROCESSOR + 1] = { 0 };
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

	if (!open || !close || close < open || close[1] != ' ')
		return false;

	const char *field = close + 1;

	for (int number = STAT_STATE; number <= STAT_PROCESSOR; number++) {
		if (!field)
			return false;
		fields[number] = strtoull(field + 1, NULL, 10);
		field = strchr(field + 1, ' ');
	}
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(close - open - 1), open + 1);
	stat->state = close[2];
	stat->is_kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD;
	stat->cpu_ns = (fields[STAT_UTIME] + fields[STAT_STIME]) * tick_ns;
	stat->start_ns = fields[STAT_START_TIME] * tick_ns;
	stat->last_cpu = (int)(fields[STAT_PROCESSOR] & INT32_MAX);
	return true;
}

/* The last number on a line of `status`. The kernel escapes newlines in the name there. */
static bool last_number(const char *text, const char *label, uint32_t *value)
{
	const char *line = strstr(text, label);

	if (!line)
		return false;

	const char *tab = memrchr(line, '\t', 1 + strcspn(line + 1, "\n"));

	*value = tab ? (uint32_t)strtoul(tab, NULL, 10) : 0;
	return tab != NULL;
}

bool procfs_parse_status(const char *text, struct procfs_status *status)
{
	if (!last_number(text, "\nTgid:", &status->pid) ||
	    !last_number(text, "\nUid:", &status->uid))
		return false;
	if (!last_number(text, "\nNStgid:", &status->own_pid))
		status->own_pid = status->pid;
	return true;
}

static const char *next_field(const char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

bool procfs_parse_mapping(const char *line, struct mapping_report *mapping)
{
	const char *permissions = next_field(line);
	const char *offset = next_field(permissions);
	const char *device = next_field(offset);
	const char *inode = next_field(device);
	char *colon;
	char *dash;

	if (strcspn(permissions, " ") != strlen("r-xp") || permissions[2] != 'x')
		return false;
	*mapping = (struct mapping_report){
		.start = strtoull(line, &dash, 16),
		.offset = strtoull(offset, NULL, 16),
		.inode = strtoull(inode, NULL, 10),
		.path = next_field(inode),
	};

	uint32_t major_number = (uint32_t)strtoul(device, &colon, 16);

	if (*dash != '-' || *colon != ':')
		return false;
	mapping->device = makedev(major_number, (uint32_t)strtoul(colon + 1, NULL, 16));
	mapping->size = strtoull(dash + 1, NULL, 16) - mapping->start;
	return true;
}

bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *stat)
{
	AUTO_FREE char *text =
		tid ? file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid)
		    : file_read_text("/proc/%" PRIu32 "/stat", pid);

	return text && procfs_parse_stat(text, stat);
}

bool procfs_read_status(uint32_t tid, struct procfs_status *status)
{
	AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/status", tid);

	return text && procfs_parse_status(text, status);
}

uint32_t procfs_live_thread(uint32_t pid)
{
	AUTO_VECTOR u32_vector tids = { 0 };
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, pid, &stat) || stat.state != 'Z')
		return pid;
	procfs_list_threads(pid, &tids);
	vector_for_each (tid, &tids) {
		if (*tid != pid)
			return *tid;
	}
	return pid;
}

static void list_ids(const char *folder, u32_vector *ids)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	struct error ignored;
	uint64_t id;

	file_list(&names, "%s", folder);
	vector_for_each (name, &names) {
		if (parse_number(*name, 1, UINT32_MAX, &id, &ignored))
			vector_push(ids, (uint32_t)id);
	}
}

void procfs_list_processes(u32_vector *pids)
{
	list_ids("/proc", pids);
}

void procfs_list_threads(uint32_t pid, u32_vector *tids)
{
	AUTO_FREE char *folder = string_format("/proc/%" PRIu32 "/task", pid);

	list_ids(folder, tids);
}

size_t procfs_path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);
	size_t unmarked = length - strlen(mark);

	return length > strlen(mark) && !strcmp(path + unmarked, mark) ? unmarked : length;
}
