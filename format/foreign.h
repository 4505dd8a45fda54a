#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FOREIGN_SAMPLE_SIZE 512

/* Whether a file header's CRs have become LFs, or the reverse, which leaves its length as it was.
 */
bool foreign_has_swapped_line_ends(const uint8_t *bytes);

/* Says what a file that is no trace seems to be, from its first bytes, and what to do about it. */
const char *foreign_describe(const uint8_t *bytes, size_t size);
