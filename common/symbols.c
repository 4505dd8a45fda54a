#include "common/symbols.h"

#include <sys/param.h>

#include "common/debug_file.h"
#include "common/go_table.h"

/* libiberty.h would declare a basename that clashes with glibc's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define SYMBOLS_PER_READ 2048
#define USUAL_NAME_SIZE 256
#define MAX_ALIASES 16

void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name)
{
	vector_push(
		&symbols->sorted,
		{
			.start = start,
			.name = (uint32_t)symbols->own_names.count,
			.size = size && size < SYMBOL_MAX_SIZE ? (uint32_t)size : SYMBOL_MAX_SIZE,
			.is_label = !size,
		});
	buffer_put_string(&symbols->own_names, name, SYMBOL_MAX_NAME);
}

static void add_elf_symbol(struct symbols *symbols, const struct elf_file *file, GElf_Sym symbol,
			   uint32_t table_type)
{
	int type = GELF_ST_TYPE(symbol.st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t size = symbol.st_size;
	GElf_Shdr section;

	if ((!is_function && type != STT_NOTYPE) || !symbol.st_name || symbol.st_shndx == SHN_UNDEF)
		return;
	/* The low bit marks Thumb code. */
	if (is_function && file->header.e_machine == EM_ARM)
		symbol.st_value &= ~1ULL;
	/* In a kernel module, each section's addresses count from 0. */
	if (file->header.e_type == ET_REL &&
	    (!gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section) ||
	     strcmp(elf_file_section_name(file, &section), ".text") != 0))
		return;
	if (!size || !is_function) {
		if (!gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR) ||
		    symbol.st_value - section.sh_addr >= section.sh_size)
			return;
		/* Only a full table says where a label ends. */
		if (!size && table_type == SHT_SYMTAB)
			size = section.sh_addr + section.sh_size - symbol.st_value;
	}
	if (size)
		vector_push(&symbols->sorted,
			    {
				    .start = symbol.st_value,
				    .name = symbol.st_name,
				    .size = (uint32_t)MIN(size, SYMBOL_MAX_SIZE),
				    .strings = (uint32_t)symbols->string_tables.count,
				    .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				    .is_label = !symbol.st_size,
			    });
}

static GElf_Sym parse_elf_symbol(struct cursor *entry, bool is_64_bit)
{
	GElf_Sym symbol = { .st_name = cursor_u32(entry) };

	if (!is_64_bit) {
		symbol.st_value = cursor_u32(entry);
		symbol.st_size = cursor_u32(entry);
	}
	symbol.st_info = cursor_u8(entry);
	symbol.st_other = cursor_u8(entry);
	symbol.st_shndx = cursor_u16(entry);
	if (is_64_bit) {
		symbol.st_value = cursor_u64(entry);
		symbol.st_size = cursor_u64(entry);
	}
	return symbol;
}

/* Reads in pieces, because libelf would keep the whole table in memory for good. */
static void add_elf_symbols(struct symbols *symbols, const struct elf_file *file,
			    const GElf_Shdr *table)
{
	bool is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	size_t entry_size = is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t piece_size = entry_size * SYMBOLS_PER_READ;
	AUTO_FREE uint8_t *piece = memory_resize(NULL, piece_size, 1);

	for (uint64_t done = 0; done < table->sh_size; done += piece_size) {
		struct cursor entries = cursor_over(
			piece,
			elf_file_read_offset(file, table->sh_offset + done, piece,
					     (size_t)MIN(piece_size, table->sh_size - done)));

		while (cursor_left(&entries) >= entry_size)
			add_elf_symbol(symbols, file, parse_elf_symbol(&entries, is_64_bit),
				       table->sh_type);
	}
}

bool symbols_add_section(struct symbols *symbols, const struct elf_file *file, uint32_t type)
{
	size_t before = symbols->sorted.count;
	GElf_Shdr table;
	GElf_Shdr strings;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &table) || table.sh_type != type ||
		    !gelf_getshdr(elf_getscn(file->elf, table.sh_link), &strings))
			continue;
		vector_push(&symbols->string_tables, { file, strings.sh_offset, strings.sh_size });
		add_elf_symbols(symbols, file, &table);
		if (symbols->sorted.count > before)
			return true;
		symbols->string_tables.count--;
		break;
	}
	return false;
}

static bool add_own_file(struct symbols *symbols, struct elf_file *file)
{
	if (file)
		vector_push(&symbols->own_files, file);
	return file && symbols_add_section(symbols, file, SHT_SYMTAB);
}

static bool add_go_functions(struct symbols *symbols, const struct elf_file *binary)
{
	struct go_table table;
	struct go_function function;

	if (!go_table_init(&table, binary))
		return false;
	for (uint32_t i = 0; go_table_function(&table, i, &function); i++)
		symbols_add(symbols, function.start, function.end - function.start, function.name);
	return true;
}

void symbols_add_binary(struct symbols *symbols, const struct elf_file *binary, const char *root,
			const char *path)
{
	if (symbols_add_section(symbols, binary, SHT_SYMTAB)) {
		symbols->origin = "symtab";
		return;
	}
	if (add_own_file(symbols, debug_file_find(binary, root, path))) {
		symbols->origin = "debug-file";
		return;
	}
	if (symbols_add_section(symbols, binary, SHT_DYNSYM))
		symbols->origin = "dynsym";
	if (add_own_file(symbols, debug_file_embedded(binary)))
		symbols->origin = "gnu_debugdata";
	if (add_go_functions(symbols, binary))
		symbols->origin = "gopclntab";
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *sorted = symbols->sorted.items;
	size_t kept = 0;

	vector_sort_by_key(&symbols->sorted);
	vector_for_each (symbol, &symbols->sorted) {
		/* A label within a function, or at its start, is no function. */
		while (kept && !symbol->is_label && sorted[kept - 1].is_label &&
		       sorted[kept - 1].start == symbol->start)
			kept--;
		if (!kept || !symbol->is_label || sorted[kept - 1].is_label ||
		    symbol->start - sorted[kept - 1].start >= sorted[kept - 1].size)
			sorted[kept++] = *symbol;
	}
	symbols->sorted.count = kept;
}

struct symbols *symbols_create_from(struct elf_file *file)
{
	struct symbols *symbols = memory_new(struct symbols);

	vector_push(&symbols->own_files, file);
	symbols_add_binary(symbols, file, "", "");
	symbols_sort(symbols);
	return symbols;
}

void symbols_rebase(struct symbols *symbols, uint64_t base)
{
	size_t before = base ? vector_count_up_to(&symbols->sorted, base - 1) : 0;

	vector_splice(&symbols->sorted, 0, before, 0);
	vector_for_each (symbol, &symbols->sorted)
		symbol->start -= base;
}

void symbols_deinit(struct symbols *symbols)
{
	vector_for_each (file, &symbols->own_files)
		elf_file_destroy(*file);
	vector_deinit(&symbols->own_files);
	vector_deinit(&symbols->sorted);
	vector_deinit(&symbols->string_tables);
	vector_deinit(&symbols->own_names);
}

void symbols_destroy(struct symbols *symbols)
{
	if (symbols)
		symbols_deinit(symbols);
	free(symbols);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	size_t count = vector_count_up_to(&symbols->sorted, address);
	const struct symbol *sorted = symbols->sorted.items;

	for (size_t i = count; i && sorted[i - 1].start == sorted[count - 1].start; i--) {
		if (address - sorted[i - 1].start < sorted[i - 1].size)
			return &sorted[i - 1];
	}
	return NULL;
}

static bool read_name(const struct symbols *symbols, const struct symbol *symbol, char *name)
{
	if (!symbol->strings) {
		const char *own = (const char *)symbols->own_names.items + symbol->name;

		memcpy(name, own, strlen(own) + 1);
		return true;
	}

	const struct string_table *table = &symbols->string_tables.items[symbol->strings - 1];
	uint64_t offset = table->offset + symbol->name;
	size_t size = symbol->name < table->size
			      ? elf_file_read_offset(table->file, offset, name, USUAL_NAME_SIZE)
			      : 0;

	if (size && !memchr(name, '\0', size))
		size = elf_file_read_offset(table->file, offset, name, SYMBOL_MAX_NAME);
	name[size] = '\0';
	/* Arm's `$x` and `$d` mark kinds of bytes, not functions. */
	return *name && !(symbol->is_label && *name == '$') && elf_file_is_unchanged(table->file);
}

/* Lower is better: the name that people call, rather than a library's inner one. */
static size_t obscurity(const struct symbol *symbol, const char *name)
{
	return ((size_t)symbol->is_local * SYMBOL_MAX_NAME + strspn(name, "_")) * SYMBOL_MAX_NAME +
	       strcspn(name, "@");
}

char *symbols_name(const struct symbols *symbols, const struct symbol *symbol)
{
	char name[SYMBOL_MAX_NAME + 1];
	AUTO_FREE char *best = NULL;
	size_t best_obscurity = SIZE_MAX;
	size_t index = (size_t)(symbol - symbols->sorted.items);

	for (size_t back = 0; back <= MIN(index, MAX_ALIASES); back++) {
		const struct symbol *alias = symbol - back;

		if (alias->start != symbol->start)
			break;
		if (read_name(symbols, alias, name) && obscurity(alias, name) <= best_obscurity) {
			free(best);
			best = string_copy(name);
			best_obscurity = obscurity(alias, name);
		}
	}
	return best ? symbol_demangle(best) : NULL;
}

char *symbol_demangle(const char *name)
{
	size_t length = strcspn(name, "@");
	const char *suffix = strcmp(name + length, "@plt") ? "" : "@plt";
	AUTO_FREE char *bare = string_copy_prefix(name, length);
	AUTO_FREE char *demangled = NULL;

	if (!strncmp(bare, "_Z", 2) || !strncmp(bare, "_R", 2))
		demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI);
	return string_format("%.*s%s", SYMBOL_MAX_NAME, demangled ? demangled : bare, suffix);
}
