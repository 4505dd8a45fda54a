#include "record/stacks/binary_names.h"

#include "format/trace.h"

#define LONGEST_JUMP 16

/* The vDSO exports stubs that jump to the real functions, whose own symbols are stripped. */
static void name_jump_targets(struct binary_names *names, const struct arch *arch)
{
	struct symbols *symbols = names->symbols;
	struct symbols targets = { 0 };

	vector_for_each (symbol, &symbols->sorted) {
		uint8_t code[LONGEST_JUMP];
		size_t size = elf_file_read(names->file, symbol->start, code, sizeof(code));
		struct scanned_function function;
		uint64_t target;

		if (!arch->tail_jump(cursor_over(code, size), symbol->start, &target) ||
		    symbols_find(symbols, target) ||
		    !function_index_find(&names->functions, names->file, target, &function) ||
		    function.start != target)
			continue;

		struct symbol alias = *symbol;

		alias.start = target;
		alias.size = (function.end - target) & SYMBOL_MAX_SIZE;
		vector_push(&targets.sorted, alias);
	}
	vector_for_each (alias, &targets.sorted)
		vector_push(&symbols->sorted, *alias);
	symbols_sort(symbols);
	symbols_deinit(&targets);
}

static const struct arch *arch_of(const struct binary_names *names)
{
	return names->file ? arch_by_elf_machine(names->file->header.e_machine) : NULL;
}

void binary_names_load(struct binary_names *names, const char *root, const char *path)
{
	if (names->symbols)
		return;
	names->symbols = memory_new(struct symbols);
	if (!names->file || !elf_file_is_unchanged(names->file))
		return;
	symbols_add_binary(names->symbols, names->file, root, path);
	symbols_sort(names->symbols);
	if (names->file->image && arch_of(names))
		name_jump_targets(names, arch_of(names));
}

bool binary_names_address(const struct binary_names *names, uint64_t offset, uint64_t *address)
{
	*address = offset;
	if (names->symbols->has_offset_bias) {
		*address += names->symbols->offset_bias;
		return true;
	}
	return names->file && elf_file_address_of(names->file, offset, address);
}

static uint64_t find_start(struct binary_names *names, uint64_t address)
{
	const struct symbol *symbol = symbols_find(names->symbols, address);
	struct scanned_function function;
	uint64_t start;
	uint64_t slot;

	if (arch_of(names) &&
	    plt_stub_at(&names->plt, names->file, arch_of(names), address, &start, &slot))
		return start;
	if (symbol)
		return symbol->start;
	if (names->file &&
	    function_index_find(&names->functions, names->file, address, &function) &&
	    address < function.end)
		return function.start;
	return address;
}

uint64_t binary_names_start(struct binary_names *names, uint64_t address)
{
	uint64_t start = find_start(names, address);

	return address - start < TRACE_MAX_OFFSET - 1 ? start : address;
}

char *binary_names_name(struct binary_names *names, uint64_t address)
{
	const struct symbol *symbol = symbols_find(names->symbols, address);
	uint64_t start;
	uint64_t slot;

	if (arch_of(names) &&
	    plt_stub_at(&names->plt, names->file, arch_of(names), address, &start, &slot))
		return plt_stub_name(names->file, names->symbols, slot);
	return symbol ? symbols_name(names->symbols, symbol) : NULL;
}

void binary_names_deinit(struct binary_names *names)
{
	symbols_destroy(names->symbols);
	function_index_deinit(&names->functions);
	elf_file_destroy(names->file);
}
