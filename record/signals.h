/* Signals as input to the drain loop. Threads that start later inherit the blocking. */
#pragma once

#include <stdbool.h>

struct signal_requests {
	bool stop;
	bool dump;
};

/* Returns a descriptor that is readable when a signal has come. */
int signals_catch(void);
struct signal_requests signals_read(int fd);

/* Whether a request to stop has come that has not been read. From any thread. */
bool signals_stop_is_pending(void);

/*
 * From now on, SIGTERM and SIGHUP end `rec` at once. Ctrl-C is left to the command, which may go on
 * using the terminal: if we went, the shell would take that away from it.
 */
void signals_release(int fd);
