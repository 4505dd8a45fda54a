/* For a reader that ends with its input, and must outlive the Ctrl-C that ends the writer. */
#pragma once

#include <stdbool.h>

/* The first Ctrl-C is only noted. A second one ends the program. */
void interrupt_catch_first(void);
bool interrupt_has_come(void);
