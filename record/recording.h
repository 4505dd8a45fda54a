/* A live recording, from opening its source and meters to the end of the trace: the drain thread.
 */
#pragma once

#include "record/command.h"
#include "record/meters/meters.h"

/* `command` has been forked and not yet released, if there is one. */
bool recording_run(const struct settings *settings, const struct targets *targets,
		   struct meters *meters, struct command *command, int signal_fd,
		   struct error *error);
