/* What a process can make us do through its perf map. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "record/stacks/perf_map.h"

#define AUTO_MAP CLEANUP(perf_map_deinit) struct perf_map
#define TEBIBYTE (UINT64_C(1) << 40)

static void write_and_read(struct perf_map *map, uint64_t offset, const char *text)
{
	assert_int_equal(pwrite(map->fd, text, strlen(text), (off_t)offset), strlen(text));
	perf_map_read(map, offset + strlen(text), 0);
}

static const char *name_at(struct perf_map *map, uint64_t address)
{
	struct jit_function *function;

	perf_map_find(map, address, FOREVER, &function);
	return function ? function->name : "";
}

static void the_end_of_a_huge_map_is_read_and_what_it_may_replace_is_forgotten(void **state)
{
	AUTO_MAP map = { .fd = memfd_create("map", MFD_CLOEXEC) };

	write_and_read(&map, 0, "100 10 early\n");
	assert_string_equal(name_at(&map, 0x100), "early");
	write_and_read(&map, TEBIBYTE, "200 10 rest of a line\n300 10 late\n");
	assert_string_equal(name_at(&map, 0x100), "");
	assert_string_equal(name_at(&map, 0x200), "");
	assert_string_equal(name_at(&map, 0x300), "late");
}

static void a_line_waits_until_it_is_whole(void **state)
{
	AUTO_MAP map = { .fd = memfd_create("map", MFD_CLOEXEC) };

	write_and_read(&map, 0, "100 10 fir");
	assert_string_equal(name_at(&map, 0x100), "");
	write_and_read(&map, strlen("100 10 fir"), "st\r\n");
	assert_string_equal(name_at(&map, 0x100), "first");
}

static void ever_new_functions_push_out_the_old_ones(void **state)
{
	AUTO_MAP map = { .fd = -1 };
	const unsigned int count = 40000;

	for (unsigned int i = 1; i <= count; i++) {
		AUTO_FREE char *line = string_format("%x 1 %04000u\n", i, i);

		perf_map_add_lines(&map, line, strlen(line));
	}
	assert_string_equal(name_at(&map, 1), "");
	assert_int_equal(strtoul(name_at(&map, count), NULL, 10), count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_end_of_a_huge_map_is_read_and_what_it_may_replace_is_forgotten),
		cmocka_unit_test(a_line_waits_until_it_is_whole),
		cmocka_unit_test(ever_new_functions_push_out_the_old_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
