/* What /proc says about tasks. A task may vanish at any moment, and its name may hold any bytes. */
#pragma once

#include "common/vector.h"

#define TASK_COMM_SIZE 64

struct mapping_report;

struct procfs_stat {
	char comm[TASK_COMM_SIZE];
	char state;
	bool is_kernel_thread;
	uint64_t cpu_ns;   /* user and system time, to a clock tick */
	uint64_t start_ns; /* on CLOCK_BOOTTIME */
	int last_cpu;
};

struct procfs_status {
	uint32_t pid;     /* of the process that a thread belongs to */
	uint32_t own_pid; /* as the process knows itself, in its pid namespace */
	uint32_t uid;     /* the one that its files get */
};

bool procfs_parse_stat(const char *text, struct procfs_stat *stat);
bool procfs_parse_status(const char *text, struct procfs_status *status);

/* False unless the line of a `maps` file is an executable mapping. The path points into the line.
 */
bool procfs_parse_mapping(const char *line, struct mapping_report *mapping);

/* With a `tid` of 0, the whole process. */
bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *stat);
bool procfs_read_status(uint32_t tid, struct procfs_status *status);

/* The id under which /proc has a process's maps and files: its main thread may have exited. */
uint32_t procfs_live_thread(uint32_t pid);

/* Each appends ids in rising order. */
void procfs_list_processes(u32_vector *pids);
void procfs_list_threads(uint32_t pid, u32_vector *tids);

/* Of a path as the kernel shows it, without the mark of a file that has been deleted. */
size_t procfs_path_length(const char *path);
