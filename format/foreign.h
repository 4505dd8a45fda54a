#pragma once

#include <stddef.h>
#include <stdint.h>

/* Says what a file that is no trace seems to be, from its first bytes, and what to do about it. */
const char *foreign_describe(const uint8_t *bytes, size_t size);
