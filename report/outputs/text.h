/* For the layouts of text. */
#pragma once

#include "report/outputs/output.h"

void text_put_spaces(struct output *output, size_t count);

/* At most `width` columns, ending in "..." if it had to be cut. Returns the columns used. */
size_t text_put_fitted(struct output *output, const char *text, size_t width);
