/* All the meters, through a recording's life. */
#pragma once

#include "record/meters/meter.h"

struct meters;

/* Adds their options to the command line. */
struct meters *meters_create(struct cli *cli);
void meters_destroy(struct meters *meters);

/* Whether an option has asked for one. */
bool meters_are_requested(const struct meters *meters);

/* Whether none of those looks at the targets. */
bool meters_have_own_targets(const struct meters *meters);

/* Checks their options. `is_answered` is set if a list was asked for, and has been printed. */
bool meters_prepare(struct meters *meters, const struct settings *settings, bool *is_answered,
		    struct error *error);

/* Each meter gets its own copy of `context`. */
bool meters_open(struct meters *meters, const struct meter_context *context, struct error *error);
void meters_start(struct meters *meters, uint64_t start_ns);

/* For a dump of --last: those that count end their interval now, on their own threads. */
void meters_ask_for_readings(struct meters *meters);
bool meters_owe_readings(const struct meters *meters);

/* Takes the last readings. */
void meters_stop(struct meters *meters);
