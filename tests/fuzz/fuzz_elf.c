/* A binary through all that names and unwinds its addresses: symbols, PLT, Go's table, .eh_frame.
 */
#include "record/stacks/binary_names.h"
#include "record/stacks/unwind_table.h"
#include "tests/fuzz/harness.h"

#define OFFSETS 96
#define NO_SUCH_ROOT "/nonexistent"

static void look_up(struct binary_names *names, struct unwind_table *table, uint64_t offset)
{
	const struct arch *arch = arch_by_elf_machine(names->file->header.e_machine);
	uint64_t address;

	if (binary_names_address(names, offset, &address)) {
		REQUIRE(binary_names_start(names, address) <= address);
		free(binary_names_name(names, address));
	}
	if (arch)
		unwind_table_rule(table, arch, offset, (enum arrival)(offset % ARRIVALS));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = harness_path(cursor_over(data, size));
	struct binary_names names = { .file = elf_file_open(path) };
	struct unwind_table table = { .file = names.file,
				      .root = NO_SUCH_ROOT,
				      .path = NO_SUCH_ROOT };

	if (!names.file)
		return 0;
	binary_names_load(&names, NO_SUCH_ROOT, NO_SUCH_ROOT);
	vector_for_each (load, &names.file->loads) {
		if (!(load->p_flags & PF_X))
			continue;
		for (uint64_t i = 0; i < OFFSETS; i++)
			look_up(&names, &table,
				load->p_offset + load->p_filesz / OFFSETS * i + i % 7);
		break;
	}
	unwind_table_deinit(&table);
	binary_names_deinit(&names);
	return 0;
}
