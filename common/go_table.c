#include "common/go_table.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define FLAG_TOP_FRAME (1 << 0)
#define FLAG_WRITES_SP (1 << 1)
#define INDEX_ENTRY_SIZE 8

enum header_word {
	WORD_FUNCTION_COUNT,
	WORD_FILE_COUNT,
	WORD_TEXT_START,
	WORD_NAMES,
	WORD_UNITS,
	WORD_FILES,
	WORD_PC_VALUES,
	WORD_FUNCTIONS,
	WORD_COUNT,
};

bool go_table_init(struct go_table *table, const struct elf_file *file)
{
	GElf_Shdr section;
	Elf_Data *data = elf_file_section_data(file, ".gopclntab", &section);
	uint64_t words[WORD_COUNT];

	if (!data)
		data = elf_file_section_data(file, ".data.rel.ro.gopclntab", &section);
	if (!data)
		return false;

	struct cursor whole = cursor_over(data->d_buf, data->d_size);
	struct cursor header = whole;
	uint32_t magic = cursor_u32(&header);

	cursor_u16(&header);
	table->instruction_size = cursor_u8(&header);

	size_t word_size = cursor_u8(&header) == 8 ? 8 : 4;

	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = cursor_number(&header, word_size);
	table->has_start_lines = magic == MAGIC_GO_1_20;
	table->function_count = (uint32_t)words[WORD_FUNCTION_COUNT];
	table->text_start = words[WORD_TEXT_START];
	table->names = cursor_at(whole, words[WORD_NAMES]);
	table->pc_values = cursor_at(whole, words[WORD_PC_VALUES]);
	table->functions = cursor_at(whole, words[WORD_FUNCTIONS]);
	return (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) && !header.failed &&
	       table->text_start &&
	       words[WORD_FUNCTION_COUNT] < cursor_left(&table->functions) / INDEX_ENTRY_SIZE;
}

static uint64_t start_of(const struct go_table *table, uint32_t index)
{
	struct cursor entry = cursor_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);

	return table->text_start + cursor_u32(&entry);
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
	struct cursor entry =
		cursor_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE + sizeof(uint32_t));
	struct cursor fields = cursor_at(table->functions, cursor_u32(&entry) + sizeof(uint32_t));
	struct cursor name = cursor_at(table->names, cursor_u32(&fields));

	function->start = start_of(table, index);
	function->end = start_of(table, index + 1);
	function->name = cursor_string(&name, SIZE_MAX);
	/* Past the size of the arguments and the defer return. */
	cursor_array(&fields, 2, sizeof(uint32_t));
	function->frame_sizes = cursor_u32(&fields);
	/* Past files, lines, a count of tables, the unit, the start line, and the function's id. */
	cursor_bytes(&fields, (4 + table->has_start_lines) * sizeof(uint32_t) + 1);

	uint8_t flags = cursor_u8(&fields);

	function->is_root = flags & FLAG_TOP_FRAME;
	function->switches_stack = flags & FLAG_WRITES_SP;
	return index < table->function_count && !fields.failed && function->start < function->end;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint32_t low = 0;
	uint32_t high = table->function_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return go_table_function(table, low, function) && address >= function->start &&
	       address < function->end;
}

bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t address, uint32_t *size)
{
	struct cursor steps = cursor_at(table->pc_values, function->frame_sizes);
	uint64_t end = function->start;
	uint64_t value = UINT64_MAX;

	/* Pairs of a change in value and a run of instructions; no change ends them. */
	for (uint64_t change; function->frame_sizes && (change = cursor_delta(&steps));) {
		value += change;
		end += cursor_varint(&steps) * table->instruction_size;
		*size = (uint32_t)value;
		if (address < end)
			return value <= INT32_MAX;
	}
	return false;
}
