/* The process's file descriptors. Each binary in use holds some, as does each sampled thread. */
#pragma once

/* Keeps our own files off the numbers of closed standard streams, which still act as closed. */
void descriptors_hold_standard_ones(void);

/* Raises the soft limit, which is usually 1,024, to the hard one. */
void descriptors_raise_limit(void);

/* Returns `fd`. The first time that there is none for lack of descriptors, it warns. */
int descriptors_warn_if_out(int fd);
