/* The stack of a thread that is asleep, read without stopping or waking it. */
#pragma once

#include "record/collector.h"

/*
 * Leaves the user frames in the collector. /proc gives only the stack pointer and the program
 * counter, so a frame that needs another register before any callee has saved it ends the stack.
 */
bool sleeper_unwind(struct collector *collector, struct task *task, enum stack_end *end);
