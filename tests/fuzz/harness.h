/* What the fuzz targets share. */
#pragma once

#include "common/cursor.h"
#include "common/vector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For what must hold besides the absence of crashes. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* The rest of the input up to its first NUL, to be freed. */
char *harness_text(struct cursor input);

/* The descriptor of a file that holds the rest of the input, until the next call. */
int harness_file(struct cursor input);
const char *harness_path(struct cursor input);

/* The file, from where it stands, is a whole trace without damage. */
void harness_require_readable(int fd);
