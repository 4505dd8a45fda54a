#include "record/stacks/plt.h"

#include <sys/param.h>

#define RELOCATIONS_PER_READ 2048

static const struct plt_section *section_at(struct plt *plt, const struct elf_file *file,
					    uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; !plt->is_loaded && i < ARRAY_SIZE(names); i++) {
		Elf_Data *data = elf_file_section_data(file, names[i], &header);

		if (data)
			plt->sections[plt->count++] =
				(struct plt_section){ header.sh_addr,
						      cursor_over(data->d_buf, data->d_size) };
	}
	plt->is_loaded = true;
	for (size_t i = 0; i < plt->count; i++) {
		if (address - plt->sections[i].address < cursor_left(&plt->sections[i].code))
			return &plt->sections[i];
	}
	return NULL;
}

static bool is_64_bit(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* 32-bit files have `.rel` sections, whose entries have no addend. */
static bool find_relocation(const struct elf_file *file, const char *suffix, uint64_t slot,
			    GElf_Shdr *table, GElf_Rela *found)
{
	const size_t word = is_64_bit(file) ? sizeof(uint64_t) : sizeof(uint32_t);
	const size_t piece_size = RELOCATIONS_PER_READ * sizeof(*found);
	AUTO_FREE char *name = string_format("%s%s", is_64_bit(file) ? ".rela" : ".rel", suffix);
	AUTO_FREE uint8_t *piece = memory_resize(NULL, piece_size, 1);

	if (!elf_file_section(file, name, table))
		return false;
	for (uint64_t done = 0; done < table->sh_size; done += piece_size) {
		size_t size = elf_file_read_offset(file, table->sh_offset + done, piece,
						   (size_t)MIN(piece_size, table->sh_size - done));

		for (struct cursor entries = cursor_over(piece, size); cursor_left(&entries);) {
			found->r_offset = cursor_number(&entries, word);
			found->r_info = cursor_number(&entries, word);
			found->r_addend = is_64_bit(file) ? (int64_t)cursor_u64(&entries) : 0;
			if (found->r_offset == slot)
				return true;
		}
	}
	return false;
}

/* What a GOT slot is bound to: a symbol, or the resolver of an indirect function. */
static char *name_of_slot(const struct elf_file *file, const struct symbols *symbols, uint64_t slot)
{
	char name[SYMBOL_MAX_NAME] = "";
	GElf_Shdr relocations;
	GElf_Shdr table;
	GElf_Shdr strings;
	GElf_Rela relocation;
	uint32_t name_offset; /* a symbol's first field */

	if (!find_relocation(file, ".plt", slot, &relocations, &relocation) &&
	    !find_relocation(file, ".dyn", slot, &relocations, &relocation))
		return NULL;

	uint64_t index =
		is_64_bit(file) ? ELF64_R_SYM(relocation.r_info) : ELF32_R_SYM(relocation.r_info);

	if (!index) {
		const struct symbol *resolver =
			symbols_find(symbols, (uint64_t)relocation.r_addend);

		return resolver ? symbols_name(symbols, resolver) : NULL;
	}
	if (gelf_getshdr(elf_getscn(file->elf, relocations.sh_link), &table) &&
	    gelf_getshdr(elf_getscn(file->elf, table.sh_link), &strings) &&
	    elf_file_read_offset(file, table.sh_offset + index * table.sh_entsize, &name_offset,
				 sizeof(name_offset)) == sizeof(name_offset))
		elf_file_read_offset(file, strings.sh_offset + name_offset, name, sizeof(name) - 1);
	return *name && elf_file_is_unchanged(file) ? symbol_demangle(name) : NULL;
}

char *plt_stub_name(const struct elf_file *file, const struct symbols *symbols, uint64_t slot)
{
	AUTO_FREE char *name = slot ? name_of_slot(file, symbols, slot) : NULL;

	return name ? string_format("%s@plt", name) : string_copy("[plt]");
}

bool plt_stub_at(struct plt *plt, const struct elf_file *file, const struct arch *arch,
		 uint64_t address, uint64_t *start, uint64_t *slot)
{
	const struct plt_section *section = section_at(plt, file, address);

	if (!section)
		return false;

	struct cursor code = section->code;
	uint64_t next = section->address;

	*start = section->address;
	*slot = 0;
	for (uint64_t stub, stub_slot;
	     arch->next_plt_stub(&code, &next, &stub, &stub_slot) && stub <= address;) {
		*start = stub;
		*slot = stub_slot;
	}
	return true;
}

bool plt_frame_at(struct plt *plt, const struct elf_file *file, const struct arch *arch,
		  uint64_t address, struct bare_frame *frame)
{
	const struct plt_section *section = section_at(plt, file, address);

	return section && arch->plt_frame(section->code, address - section->address, frame);
}
