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

/* From now on, a further Ctrl-C ends `rec` at once. */
void signals_release(int fd);
