/* Each binary in use holds descriptors, and so does each sampled thread on each CPU. */
#pragma once

/* Raises the soft limit, which is usually 1,024, to the hard one. */
void descriptors_raise_limit(void);

/* Returns `fd`. The first time that there is none for lack of descriptors, it warns. */
int descriptors_warn_if_out(int fd);
