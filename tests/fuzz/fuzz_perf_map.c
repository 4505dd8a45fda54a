/* A perf map that grows and is written anew. Its first byte says where the first step ends. */
#include <fcntl.h>

#include "common/clock.h"
#include "record/stacks/perf_map.h"
#include "tests/fuzz/harness.h"

static void look_up(struct perf_map *map, uint64_t time_ns)
{
	for (uint64_t address = 0; address < 0x400; address += 0x11) {
		struct jit_function *function;

		perf_map_find(map, address, time_ns, &function);
		REQUIRE(!function || (function->start <= address && address < function->end &&
				      !strchr(function->name, '\n')));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	size_t first_step = cursor_u8(&input);
	struct perf_map map = { .fd = fcntl(harness_file(input), F_DUPFD_CLOEXEC, 0) };

	perf_map_read(&map, first_step, NS_PER_S);
	look_up(&map, 0);
	perf_map_read(&map, size, 2 * NS_PER_S);
	look_up(&map, NS_PER_S);
	harness_file(cursor_at(input, first_step));
	perf_map_read(&map, size, 3 * NS_PER_S);
	look_up(&map, 4 * NS_PER_S);
	perf_map_deinit(&map);
	return 0;
}
