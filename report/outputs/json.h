#pragma once

#include "report/outputs/output.h"

/* Printable text as a JSON string, which is safe inside an HTML script element too. */
void json_put_string(struct output *output, const char *text);

/* As a JSON array. */
void json_put_integers(struct output *output, const uint64_t *integers, size_t count);
