/* Reports on a recording that is still going on: like `top` on a terminal, appended elsewhere. */
#pragma once

#include "report/report.h"

/* With --follow, or when `rec -o -` is at the other end of a pipe. */
bool live_is_on(const struct report *report);

/* The reader's `wait_for_more`; its context is the report. */
bool live_wait_for_more(void *report);

/* A block has been given to the view. */
void live_note_block(struct report *report);

/* Clears the terminal, or leaves a line free. Returns how many rows of a table there is room for.
 */
uint64_t live_begin_frame(struct report *report);

/* A `refresh` for a view whose `finish` can be repeated. Only text is, as the rest is parsed. */
void live_redraw(void *state, struct report *report);

/* All has been read. Makes room for the final report of a view that was redrawn. */
void live_end(struct report *report);
