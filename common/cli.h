/*
 * Command lines described by tables. One row gives an option's names, its help and where its value
 * goes, so parsing and `--help` cannot drift apart.
 */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/vector.h"

#define EXIT_USAGE 2

/* Stores `argument` (NULL if there is none) into `field`. */
typedef bool cli_setter(void *field, const char *argument, struct error *error);

struct cli_option {
	const char *letters;  /* short names, such as "Ff" */
	const char *names;    /* long names, with spaces between; NULL ends a table */
	const char *argument; /* "FILE"; "[=N]" if it may be left out; NULL if there is none */
	cli_setter *set;
	size_t offset; /* of the field, in the group's `settings` */
	const char *help;
};

struct cli_group {
	const char *title; /* NULL continues the previous group */
	const struct cli_option *options;
	void *settings;
};

struct cli {
	const char *usage; /* what `--help` opens with */
	VECTOR(struct cli_group) groups;
	bool operand_ends_options; /* the operands are a command, with options of its own */

	/* Results of cli_parse. */
	char **operands; /* ends with NULL */
	bool saw_double_dash;
	const struct cli_option *last_bare; /* came last, and its optional argument was left out */
};

/* Answers `--help` and `--version` itself, and exits. */
bool cli_parse(struct cli *cli, int argc, char **argv, struct error *error);

/* Finds `argument` among `names`, which end with NULL. */
bool cli_choose(const char *argument, const char *const *names, int *index, struct error *error);

cli_setter cli_set_flag;     /* bool */
cli_setter cli_set_text;     /* const char * */
cli_setter cli_set_count;    /* uint64_t, at least 1 */
cli_setter cli_set_duration; /* uint64_t nanoseconds, more than 0 */
cli_setter cli_set_size;     /* uint64_t bytes, more than 0 */
cli_setter cli_add_ids;      /* u32_vector */
cli_setter cli_add_items;    /* string_vector, split at commas */
cli_setter cli_add_text;     /* string_vector, whole */
