#include "record/stacks/arm_exidx.h"

#ifdef __arm__
#include <libunwind.h>

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000U
#define MOST_EXTRA_WORDS 5 /* more overflow a buffer in libunwind */

struct step {
	const struct elf_file *file;
	const struct arm_machine *machine;
	uint32_t entry;
};

static bool read_word(const struct elf_file *file, uint32_t address, uint32_t *word)
{
	*word = 0;
	return elf_file_read(file, address, word, sizeof(*word)) == sizeof(*word);
}

/* An offset of 31 bits, from the word that holds it. */
static uint32_t relative_address(uint32_t address, uint32_t word)
{
	return address + ((word & 0x7fffffff) ^ 0x40000000) - 0x40000000;
}

static bool find_entry(const struct elf_file *file, uint32_t address, uint32_t *entry)
{
	GElf_Phdr header = { 0 };
	uint32_t word;

	for (int i = 0; header.p_type != PT_ARM_EXIDX; i++) {
		if (!gelf_getphdr(file->elf, i, &header))
			return false;
	}
	*entry = 0;
	for (uint32_t low = 0, high = (uint32_t)header.p_filesz / ENTRY_SIZE; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		uint32_t at = (uint32_t)header.p_vaddr + middle * ENTRY_SIZE;

		if (read_word(file, at, &word) && relative_address(at, word) <= address) {
			*entry = at;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return *entry;
}

/* Whether the entry has instructions, and no more than libunwind has room for. */
static bool is_usable(const struct elf_file *file, uint32_t entry)
{
	uint32_t word;

	if (!read_word(file, entry + 4, &word) || word == CANNOT_UNWIND)
		return false;
	if (word & IS_COMPACT)
		return true;

	uint32_t extension = relative_address(entry + 4, word);

	if (!read_word(file, extension, &word))
		return false;
	if (word & IS_COMPACT)
		return !(word & 0x0f000000) || (word >> 16 & 0xff) <= MOST_EXTRA_WORDS;
	return read_word(file, extension + 4, &word) && word >> 24 <= MOST_EXTRA_WORDS;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_table, void *context)
{
	*info = (unw_proc_info_t){ .format = UNW_INFO_FORMAT_ARM_EXIDX,
				   .unwind_info = (void *)((struct step *)context)->entry,
				   .unwind_info_size = ENTRY_SIZE };
	return 0;
}

static int find_no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *context)
{
	return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int is_write,
			 void *context)
{
	const struct step *step = context;

	if (address < ARM_MARKS)
		return read_word(step->file, address, word) ? 0 : -UNW_EINVAL;
	*word = arm_machine_load(step->machine, address);
	return 0;
}

/* The entry has been found already. With the real pc, libunwind would read the code there. */
static int access_register(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value,
			   int is_write, void *context)
{
	if (reg < 0 || reg > ARM_PC)
		return -UNW_EBADREG;
	*value = reg == ARM_PC ? ARM_MARKS : ((struct step *)context)->machine->registers[reg];
	return 0;
}

/* Otherwise libunwind follows a frame pointer where the table fails, and does not say so. */
__attribute__((constructor)) static void allow_only_exidx(void)
{
	extern int UNW_OBJ(unwind_method);

	UNW_OBJ(unwind_method) = 4;
}

bool arm_exidx_return(const struct elf_file *file, uint32_t address, struct arm_machine *machine)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .get_dyn_info_list_addr = find_no_dynamic_info,
				      .access_mem = access_memory,
				      .access_reg = access_register };
	struct step step = { file, machine };
	struct arm_machine caller = *machine;
	unw_cursor_t cursor;

	if (!find_entry(file, address, &step.entry) || !is_usable(file, step.entry))
		return false;

	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	bool has_stepped =
		space && !unw_init_remote(&cursor, space, &step) && unw_step(&cursor) > 0;

	for (int reg = 0; has_stepped && reg <= ARM_PC; reg++)
		has_stepped = !unw_get_reg(&cursor, reg, &caller.registers[reg]);
	unw_destroy_addr_space(space);
	if (has_stepped)
		*machine = caller;
	return has_stepped;
}
#else
bool arm_exidx_return(const struct elf_file *file, uint32_t address, struct arm_machine *machine)
{
	return false;
}
#endif
