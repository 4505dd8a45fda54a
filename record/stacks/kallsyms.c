#include "record/stacks/kallsyms.h"

#include <stdio.h>

/* Symbols have no sizes here, and no kernel function is longer than this. */
#define LONGEST_FUNCTION (128 << 10)

/* The name on a line of code, without the newline; or NULL. */
static char *parse_line(char *line, uint64_t *address)
{
	char *rest;

	*address = strtoull(line, &rest, 16);
	if (*rest != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return NULL;
	rest[strcspn(rest, "\n")] = '\0';
	return rest + strlen(" T ");
}

void kallsyms_add_line(struct kallsyms *table, char *line)
{
	uint64_t address;
	const char *name = parse_line(line, &address);

	/* The padding before each function has a symbol of its own, which would double the table.
	 */
	if (name && address && strncmp(name, "__pfx_", strlen("__pfx_")) != 0 && *name != '$')
		symbols_add(&table->symbols, address, 0, name);
}

/* Calls `visit` with each line until it returns false. */
static void read_lines(bool (*visit)(void *context, char *line), void *context)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0 && visit(context, line))
		continue;
	fclose(file);
}

static bool add_line(void *table, char *line)
{
	kallsyms_add_line(table, line);
	return true;
}

void kallsyms_load(struct kallsyms *table)
{
	read_lines(add_line, table);
	symbols_sort(&table->symbols);
}

bool kallsyms_find(const struct kallsyms *table, uint64_t address, struct kernel_function *function)
{
	const struct symbol *symbol = symbols_find(&table->symbols, address);

	if (!symbol || address - symbol->start >= LONGEST_FUNCTION)
		return false;
	/* Of several names for one address, the kernel itself gives the first. */
	while (symbol > table->symbols.sorted.items && symbol[-1].start == symbol->start)
		symbol--;

	const char *name = (const char *)table->symbols.own_names.items + symbol->name;
	size_t length = strcspn(name, "\t");

	*function = (struct kernel_function){ symbol->start, string_copy_prefix(name, length),
					      string_copy(name[length] ? name + length + 1
								       : KERNEL_CORE_NAME) };
	return true;
}

struct search {
	const char *name;
	uint64_t address;
};

static bool seek_name(void *context, char *line)
{
	struct search *search = context;
	uint64_t address;
	const char *name = parse_line(line, &address);

	if (!name || strcmp(name, search->name) != 0)
		return true;
	search->address = address;
	return false;
}

uint64_t kallsyms_address_of(const char *name)
{
	struct search search = { name };

	read_lines(seek_name, &search);
	return search.address;
}
