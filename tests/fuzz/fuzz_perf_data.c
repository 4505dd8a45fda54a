/* A perf.data file through `rec --import`. What that writes must read without damage. */
#include <sys/mman.h>

#include "record/import/import.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int trace = memfd_create("trace", MFD_CLOEXEC);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", trace);
	struct import_settings import = { .path = harness_path(cursor_over(data, size)) };
	struct settings settings = { .output = path, .with_args = true };
	struct error error;

	if (import_run(&import, &settings, &error))
		harness_require_readable(trace);
	symbol_store_deinit(&import.store);
	return 0;
}
