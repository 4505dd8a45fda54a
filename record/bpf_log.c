#include "record/bpf_log.h"

#include <bpf/libbpf.h>

#include "common/log.h"

static int print(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return log_is_enabled(LOG_LEVEL_DEBUG) ? vfprintf(stderr, format, arguments) : 0;
}

void bpf_log_init(void)
{
	libbpf_set_print(print);
}
