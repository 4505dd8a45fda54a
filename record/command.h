/*
 * The command that `rec` launches. It is forked first, before `rec` changes its signals or limits,
 * and waits until its events are open. It shares our terminal, and nothing we do stops it.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

#define EXIT_REC_FAILED 125

struct command {
	char **argv;
	pid_t pid; /* 0 if there is none, or it has been reaped */
	int go_fd;
	int result_fd;
	int status; /* as a shell gives it, once it has exited */
	bool failed_to_run;
};

/* With `quiets_stdout`, its standard output goes to standard error, because the trace is there. */
bool command_fork(struct command *command, char **argv, bool quiets_stdout, struct error *error);

/* Lets it execute. If it can't, `status` is 126 or 127. */
bool command_release(struct command *command, struct error *error);
bool command_has_exited(struct command *command);

/* A command that was never released exits without running. */
void command_wait(struct command *command);
