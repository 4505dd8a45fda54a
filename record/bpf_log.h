#pragma once

/* Call before using libbpf: what it has to say is then shown only with -v. */
void bpf_log_init(void);
