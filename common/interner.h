/* Numbers distinct strings 0, 1, 2, ... and keeps one lasting copy of each. Zeroed is empty. */
#pragma once

#include "common/cursor.h"
#include "common/map.h"
#include "common/vector.h"

struct interner {
	struct map index_of_hash;
	string_vector strings;
};

/* A new string gets the number `strings.count` had before the call. */
uint32_t interner_index(struct interner *interner, const char *text);
const char *interner_text(struct interner *interner, const char *text);

/* For text that ends at a NUL, or else with the cursor. */
const char *interner_bytes(struct interner *interner, struct cursor text);
void interner_deinit(struct interner *interner);
