#include "record/stacks/function_index.h"

#include <dwarf.h>

#define TABLE_ENTRY_SIZE 8
#define FDE_PREFIX_SIZE 16

static uint64_t read_relative(struct cursor *cursor, uint64_t base)
{
	return base + (uint64_t)(int64_t)(int32_t)cursor_u32(cursor);
}

/* Compilers code an FDE's start in 32 bits, relative to itself; others fail the callers' checks. */
static bool parse_fde(struct cursor fde, uint64_t address, struct scanned_function *function)
{
	cursor_u32(&fde);

	bool is_fde = cursor_u32(&fde) != 0;

	function->start = read_relative(&fde, address + 2 * sizeof(uint32_t));
	function->end = function->start + cursor_u32(&fde);
	return is_fde && !fde.failed;
}

static bool load_table(struct function_index *index, const struct elf_file *file)
{
	/* The version, and how a pointer, the count and the entries are coded. */
	static const uint8_t usual_start[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Shdr section;
	Elf_Data *data = elf_file_section_data(file, ".eh_frame_hdr", &section);

	if (!data)
		return false;

	struct cursor header = cursor_over(data->d_buf, data->d_size);
	const uint8_t *start = cursor_bytes(&header, sizeof(usual_start));

	if (!start || memcmp(start, usual_start, sizeof(usual_start)) != 0)
		return false;
	cursor_u32(&header);
	index->table = cursor_part(&header, (uint64_t)cursor_u32(&header) * TABLE_ENTRY_SIZE);
	index->table_base = section.sh_addr;
	return true;
}

static void scan(struct function_index *index, const struct elf_file *file)
{
	GElf_Shdr section;
	Elf_Data *data = elf_file_section_data(file, ".eh_frame", &section);
	struct cursor entries =
		data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
	struct scanned_function function;

	while (cursor_left(&entries)) {
		if (parse_fde(entries, section.sh_addr + section.sh_size - cursor_left(&entries),
			      &function))
			vector_push(&index->scanned, function);
		cursor_bytes(&entries, cursor_u32(&entries));
	}
	vector_sort_by_key(&index->scanned);
}

static bool find_in_table(struct function_index *index, const struct elf_file *file,
			  uint64_t address, struct scanned_function *function)
{
	size_t low = 0;
	size_t high = cursor_left(&index->table) / TABLE_ENTRY_SIZE;
	uint8_t fde[FDE_PREFIX_SIZE];

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		struct cursor entry = cursor_at(index->table, middle * TABLE_ENTRY_SIZE);

		if (read_relative(&entry, index->table_base) <= address)
			low = middle;
		else
			high = middle;
	}

	struct cursor entry = cursor_at(index->table, low * TABLE_ENTRY_SIZE);
	uint64_t start = read_relative(&entry, index->table_base);
	uint64_t fde_address = read_relative(&entry, index->table_base);

	if (start > address)
		return false;
	vector_extend(&index->sizes, cursor_left(&index->table) / TABLE_ENTRY_SIZE);
	if (!index->sizes.items[low] &&
	    parse_fde(cursor_over(fde, elf_file_read(file, fde_address, fde, sizeof(fde))),
		      fde_address, function) &&
	    function->start == start)
		index->sizes.items[low] = (uint32_t)(function->end - start);
	*function = (struct scanned_function){ start, start + index->sizes.items[low] };
	return index->sizes.items[low];
}

bool function_index_is_in_file(struct function_index *index, const struct elf_file *file)
{
	if (!index->is_loaded && !load_table(index, file))
		scan(index, file);
	index->is_loaded = true;
	return index->table.next && cursor_left(&index->table);
}

bool function_index_find(struct function_index *index, const struct elf_file *file,
			 uint64_t address, struct scanned_function *function)
{
	if (function_index_is_in_file(index, file))
		return find_in_table(index, file, address, function);

	size_t count = vector_count_up_to(&index->scanned, address);

	if (count)
		*function = index->scanned.items[count - 1];
	return count;
}

void function_index_deinit(struct function_index *index)
{
	vector_deinit(&index->scanned);
	vector_deinit(&index->sizes);
}
