/* `rec --check`: what this machine can record, and for what it can't, why, and the fix. */
#pragma once

#include "record/settings.h"

/* Their settings are one bool. */
extern const struct cli_option check_options[];

/* Tries each thing as far as it can without recording, and prints a table on standard output. */
bool check_machine(const struct settings *settings, struct error *error);
