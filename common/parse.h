/* Values as people type them. Spaces around a value don't matter. Failures are usage errors. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

/* Decimal or `0x`; a leading zero does not mean octal. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value,
		  struct error *error);

struct unit {
	const char *name; /* "" lets the unit be left out */
	double factor;
};

/* A non-negative decimal and one of `units`, which end with a NULL name. Case doesn't matter. */
bool parse_quantity(const char *text, const struct unit *units, double *value);

/* `5`, `2.5s`, `300ms`, `2m`, `1h`, or `inf`, which gives FOREVER. */
bool parse_duration(const char *text, uint64_t *ns, struct error *error);

/* `4096`, `64K`, `8MiB`, `1g`: powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);

/* Appends the items between any of `separators`, trimmed; empty ones are dropped. */
void parse_split(const char *text, const char *separators, string_vector *items);

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define ID_LIST_SEPARATORS ", \t\r\n"

/* Adds ids such as `0-3, 8` to a list, which is kept sorted and free of repeats. */
bool parse_id_list(const char *text, uint32_t max, u32_vector *ids, struct error *error);
bool id_list_has(const u32_vector *ids, uint32_t id);
