/* What a trace says about the machine that made it. */
#pragma once

#include "record/outbox.h"
#include "record/settings.h"
#include "record/targets.h"

/* `command` is the launched command's arguments, or NULL. */
void facts_record(struct outbox *outbox, const struct settings *settings,
		  const struct targets *targets, char **command);
