#pragma once

#include "report/outputs/output.h"

/* Printable text as a JSON string, which is safe inside an HTML script element too. */
void json_put_string(struct output *output, const char *text);
