#include "record/stacks/kernel_names.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/cursor.h"
#include "common/file.h"
#include "common/text.h"
#include "record/stacks/location.h"

#define CORE_NAME "[kernel]"
#define MAX_NOTES_SIZE (1 << 20)
/* The last function of a module or BPF program has nothing after it to say where it ends. */
#define LAST_FUNCTION_SIZE 4096

static void read_build_id(char *text, const char *notes_path)
{
	AUTO_CLOSE int fd = open(notes_path, O_RDONLY | O_CLOEXEC);
	AUTO_VECTOR byte_buffer content = { 0 };

	if (fd < 0 || !file_read_all(fd, &content, MAX_NOTES_SIZE))
		return;
	for (struct cursor notes = cursor_over(content.items, content.count);
	     cursor_left(&notes);) {
		uint64_t name_size = cursor_u32(&notes);
		uint64_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, roundup(name_size, 4));
		const uint8_t *id = cursor_bytes(&notes, roundup(size, 4));

		if (name && id && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    !memcmp(name, "GNU", sizeof("GNU")))
			return text_hex(text, id, (size_t)MIN(size, BUILD_ID_MAX_SIZE));
	}
}

static struct kernel_part *part_named(struct kernel_names *names, const char *name,
				      uint64_t address)
{
	for (size_t i = names->parts.count; i--;) {
		if (!strcmp(names->parts.items[i].name, name))
			return &names->parts.items[i];
	}
	vector_push(&names->parts, { .name = string_copy(name), .base = address });
	return &vector_last(&names->parts);
}

void kernel_names_add_line(struct kernel_names *names, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16) & LOCATION_ADDRESS_MASK;

	/* All addresses read 0 where they are hidden from us. */
	if (!address || *rest != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return;

	char *name = rest + strlen(" T ");
	char *module = name + strcspn(name, "\t\n");
	bool is_core = *module != '\t';

	*module++ = '\0';
	if (!is_core)
		module[strcspn(module, "\n")] = '\0';
	/* Padding before each function has symbols of its own, which double the table. */
	if (!strncmp(name, "__pfx_", strlen("__pfx_")) || *name == '$')
		return;

	struct kernel_part *part = part_named(names, is_core ? CORE_NAME : module, address);

	if (is_core && !strcmp(name, "_stext"))
		part->base = address;
	else if (!is_core)
		part->base = MIN(part->base, address);
	part->end = MAX(part->end, is_core ? address : address + LAST_FUNCTION_SIZE);
	symbols_add(&part->symbols, address, 0, name);
	vector_last(&part->symbols.sorted).is_local = rest[1] == 't';
}

void kernel_names_sort(struct kernel_names *names)
{
	vector_for_each (part, &names->parts)
		symbols_sort(&part->symbols);
	names->is_loaded = true;
}

static void load(struct kernel_names *names)
{
	FILE *table = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (table && getline(&line, &capacity, table) > 0)
		kernel_names_add_line(names, line);
	if (table)
		fclose(table);
	kernel_names_sort(names);
	vector_for_each (part, &names->parts) {
		AUTO_FREE char *notes =
			string_format("/sys/module/%.*s/notes/.note.gnu.build-id",
				      (int)strcspn(part->name + 1, "]"), part->name + 1);

		read_build_id(part->build_id,
			      strcmp(part->name, CORE_NAME) ? notes : "/sys/kernel/notes");
	}
}

char *kernel_names_find(struct kernel_names *names, uint64_t address, size_t *part, uint64_t *start)
{
	const struct symbol *nearest = NULL;

	if (!names->is_loaded)
		load(names);
	/* BPF programs lie scattered between the modules, so parts can overlap. */
	for (size_t i = 0; i < names->parts.count; i++) {
		const struct kernel_part *candidate = &names->parts.items[i];
		const struct symbol *symbol = address >= candidate->base && address < candidate->end
						      ? symbols_find(&candidate->symbols, address)
						      : NULL;

		if (symbol && (!nearest || symbol->start > nearest->start)) {
			nearest = symbol;
			*part = i;
		}
	}
	if (!nearest)
		return NULL;
	*start = nearest->start;
	return symbols_name(&names->parts.items[*part].symbols, nearest);
}

void kernel_names_deinit(struct kernel_names *names)
{
	vector_for_each (part, &names->parts) {
		free(part->name);
		symbols_deinit(&part->symbols);
	}
	vector_deinit(&names->parts);
}
