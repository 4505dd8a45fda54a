#include "tests/unit/unwind_oracle.h"

#include <libunwind.h>

#define HEADER_SIZE 12
#define ENTRY_SIZE 8

/* libunwind exports this for its own ptrace support, and declares it nowhere. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
				       unw_dyn_info_t *table, unw_proc_info_t *found,
				       int wants_rules, void *context);

struct unwind_oracle {
	unw_addr_space_t space;
	const struct unwind_request *request;
	const struct elf_file *file; /* of the frame being unwound */
	uint64_t bias;
	bool has_guessed;
};

static bool find_table(struct unwind_oracle *oracle, uint64_t address, unw_dyn_info_t *table)
{
	const struct mapping *mapping = address_space_find(oracle->request->space, address);
	uint64_t in_file;
	uint32_t count;
	GElf_Shdr header;

	oracle->file = mapping ? mapping->module->file : NULL;
	if (!oracle->file ||
	    !elf_file_address_of(oracle->file, address - mapping->bias, &in_file) ||
	    !elf_file_section(oracle->file, ".eh_frame_hdr", &header) ||
	    !elf_file_read(oracle->file, header.sh_addr + HEADER_SIZE - sizeof(count), &count,
			   sizeof(count)))
		return false;
	oracle->bias = address - in_file;
	*table = (unw_dyn_info_t){
		.start_ip = mapping->start,
		.end_ip = mapping->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = oracle->bias + header.sh_addr,
			   .table_data = oracle->bias + header.sh_addr + HEADER_SIZE,
			   .table_len = (unw_word_t)count * ENTRY_SIZE / sizeof(unw_word_t) },
	};
	return true;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *found,
			  int wants_rules, void *context)
{
	struct unwind_oracle *oracle = context;
	unw_dyn_info_t table;
	int result = find_table(oracle, address, &table)
			     ? UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, found,
								  wants_rules, context)
			     : -UNW_ENOINFO;

	oracle->has_guessed |= result < 0;
	return result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *found, void *context)
{
}

static int find_dynamic_tables(unw_addr_space_t space, unw_word_t *address, void *context)
{
	return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		       void *context)
{
	const struct unwind_oracle *oracle = context;
	uint64_t word = 0;
	bool is_read = stack_copy_read(&oracle->request->stack, address, &word) ||
		       (oracle->file &&
			elf_file_read(oracle->file, address - oracle->bias, &word, sizeof(word)));

	*value = word;
	return is_read ? 0 : -UNW_EINVAL;
}

/* On both architectures libunwind numbers registers as DWARF does, with the program counter last.
 */
static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
			 void *context)
{
	const struct unwind_request *request = ((const struct unwind_oracle *)context)->request;

	*value = number < request->arch->column_count ? request->registers.value[number]
						      : request->registers.pc;
	return 0;
}

struct unwind_oracle *unwind_oracle_create(void)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = release_procedure,
		.get_dyn_info_list_addr = find_dynamic_tables,
		.access_mem = read_memory,
		.access_reg = read_register,
	};
	struct unwind_oracle *oracle = memory_new(struct unwind_oracle);

	oracle->space = unw_create_addr_space(&accessors, 0);
	unw_set_caching_policy(oracle->space, UNW_CACHE_NONE);
	return oracle;
}

void unwind_oracle_destroy(struct unwind_oracle *oracle)
{
	unw_destroy_addr_space(oracle->space);
	free(oracle);
}

bool unwind_oracle_run(struct unwind_oracle *oracle, const struct unwind_request *request,
		       u64_vector *addresses)
{
	unw_cursor_t cursor;
	unw_word_t address;
	int result = 1;

	*oracle = (struct unwind_oracle){ .space = oracle->space, .request = request };
	if (unw_init_remote(&cursor, oracle->space, oracle))
		return false;
	while (result > 0 && !oracle->has_guessed && !unw_get_reg(&cursor, UNW_REG_IP, &address)) {
		vector_push(addresses, address);
		result = unw_step(&cursor);
	}
	return !result && !oracle->has_guessed;
}
