#pragma once

#include "common/error.h"
#include "common/vector.h"

/* Fails, with a usage error that offers those of the `known` names that are nearest to `name`. */
bool suggest_nearest(const char *noun, const char *name, const string_vector *known,
		     struct error *error);
