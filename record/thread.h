#pragma once

#include <pthread.h>

/* Like running out of memory, a thread that can't be started ends the program. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/*
 * Asks for the calling thread to run soon after it wakes, so that rings are emptied while the
 * targets keep every CPU busy. Threads that it starts inherit this, so that blocks and readings
 * are on time too. Does what the kernel permits, which may be nothing.
 */
void thread_make_prompt(void);
