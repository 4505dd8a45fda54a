#include "record/import/embedded_names.h"

#include <sys/param.h>

/* Kinds of file, as simpleperf numbers them. hiperf agrees on the first three. */
enum {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
	FILE_DEX,
	FILE_SYMBOL_MAP
};

/* Fields of simpleperf's protobuf messages. */
enum {
	FIELD_PATH = 1,
	FIELD_KIND,
	FIELD_CODE_ADDRESS,
	FIELD_SYMBOL,
	FIELD_DEX,
	FIELD_ELF,
	FIELD_MODULE
};
enum {
	SYMBOL_START = 1,
	SYMBOL_SIZE,
	SYMBOL_NAME
};
enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

/* The kernel's symbols come without sizes. Only those that were hit are listed, and none is longer.
 */
#define LONGEST_UNSIZED (64 << 10)

static void add_symbol(struct embedded_file *file, struct embedded_symbol symbol)
{
	file->lowest = file->symbols.count ? MIN(file->lowest, symbol.start) : symbol.start;
	vector_push(&file->symbols, symbol);
}

static void add_file(struct embedded_names *names, const char *path, uint64_t kind,
		     struct embedded_file file)
{
	uint32_t index = interner_index(&names->paths, path);

	file.is_absolute = kind == FILE_KERNEL || kind == FILE_SYMBOL_MAP;
	if (kind == FILE_DEX) {
		file.code_address = file.code_offset = 0;
		file.has_code_offset = true;
	}
	if (!file.build_id)
		file.build_id = "";
	vector_extend(&names->files, index + 1);
	vector_deinit(&names->files.items[index].symbols);
	names->files.items[index] = file;
}

void embedded_names_add_simpleperf(struct embedded_names *names, struct cursor section)
{
	while (cursor_left(&section)) {
		struct cursor entry = cursor_sized_part(&section);
		const char *path = cursor_string(&entry, SIZE_MAX);
		uint32_t kind = cursor_u32(&entry);
		struct embedded_file file = { .code_address = cursor_u64(&entry) };

		for (uint32_t count = cursor_u32(&entry); count && !entry.failed; count--) {
			struct embedded_symbol symbol = { .start = cursor_u64(&entry) };

			symbol.size = cursor_u32(&entry);
			symbol.name = interner_text(&names->texts, cursor_string(&entry, SIZE_MAX));
			add_symbol(&file, symbol);
		}
		file.code_offset = cursor_u64(&entry);
		file.has_code_offset = !entry.failed && file.code_offset != UINT64_MAX;
		add_file(names, path, kind, file);
	}
}

/* One field of a protobuf message: a number, or bytes. Returns which field it is. */
static uint64_t read_field(struct cursor *message, uint64_t *number, struct cursor *bytes)
{
	uint64_t tag = cursor_varint(message);

	*number = cursor_varint(message);
	*bytes = cursor_part(message, (tag & 7) == WIRE_BYTES ? *number : 0);
	if ((tag & 7) != WIRE_BYTES && (tag & 7) != WIRE_VARINT)
		cursor_fail(message);
	return message->failed ? 0 : tag >> 3;
}

static struct embedded_symbol read_symbol(struct embedded_names *names, struct cursor message)
{
	struct embedded_symbol symbol = { .name = "" };
	struct cursor bytes;
	uint64_t number;

	while (cursor_left(&message)) {
		uint64_t field = read_field(&message, &number, &bytes);

		if (field == SYMBOL_START)
			symbol.start = number;
		else if (field == SYMBOL_SIZE)
			symbol.size = (uint32_t)number;
		else if (field == SYMBOL_NAME)
			symbol.name = interner_bytes(&names->texts, bytes);
	}
	return symbol;
}

static void add_file_message(struct embedded_names *names, struct cursor message)
{
	struct embedded_file file = { .has_code_offset = true };
	const char *path = "";
	uint64_t kind = FILE_KERNEL;
	struct cursor bytes;
	struct cursor unused;
	uint64_t number;

	while (cursor_left(&message)) {
		uint64_t field = read_field(&message, &number, &bytes);

		if (field == FIELD_PATH)
			path = interner_bytes(&names->texts, bytes);
		else if (field == FIELD_KIND)
			kind = number;
		else if (field == FIELD_CODE_ADDRESS)
			file.code_address = number;
		else if (field == FIELD_SYMBOL)
			add_symbol(&file, read_symbol(names, bytes));
		else if (field == FIELD_ELF || field == FIELD_MODULE)
			read_field(&bytes, &file.code_offset, &unused);
	}
	add_file(names, path, kind, file);
}

void embedded_names_add_simpleperf_2(struct embedded_names *names, struct cursor section)
{
	while (cursor_left(&section))
		add_file_message(names, cursor_sized_part(&section));
}

static const char *read_sized_text(struct embedded_names *names, struct cursor *section)
{
	return interner_bytes(&names->texts, cursor_sized_part(section));
}

void embedded_names_add_hiperf(struct embedded_names *names, struct cursor section)
{
	for (uint32_t files = cursor_u32(&section); files && !section.failed; files--) {
		const char *path = read_sized_text(names, &section);
		uint32_t kind = cursor_u32(&section);
		struct embedded_file file = { .code_address = cursor_u64(&section),
					      .has_code_offset = true };

		file.code_offset = cursor_u64(&section);
		file.build_id = read_sized_text(names, &section);
		for (uint32_t count = cursor_u32(&section); count && !section.failed; count--) {
			struct embedded_symbol symbol = { .start = cursor_u64(&section) };

			/* hiperf runs on Arm, where an odd address marks Thumb code. */
			symbol.start &= ~UINT64_C(1);
			symbol.size = cursor_u32(&section);
			symbol.name = read_sized_text(names, &section);
			add_symbol(&file, symbol);
		}
		/* A file that it could not read has no address, and its symbols are by offset. */
		if (file.code_address == UINT64_MAX)
			file.code_address = file.code_offset = 0;
		add_file(names, path, kind <= FILE_KERNEL_MODULE ? FILE_KERNEL : FILE_ELF, file);
	}
}

void embedded_names_deinit(struct embedded_names *names)
{
	vector_for_each (file, &names->files)
		vector_deinit(&file->symbols);
	vector_deinit(&names->files);
	interner_deinit(&names->paths);
	interner_deinit(&names->texts);
}

struct embedded_file *embedded_names_find(struct embedded_names *names, const char *path)
{
	uint32_t index = interner_index(&names->paths, path);

	return index < names->files.count && names->files.items[index].build_id
		       ? &names->files.items[index]
		       : NULL;
}

struct symbols *embedded_file_symbols(const struct embedded_file *file, uint64_t base)
{
	struct symbols *symbols = memory_new(struct symbols);

	vector_for_each (symbol, &file->symbols) {
		if (*symbol->name && symbol->start >= base)
			symbols_add(symbols, symbol->start - base,
				    symbol->size ? symbol->size : LONGEST_UNSIZED, symbol->name);
	}
	symbols_sort(symbols);
	symbols->origin = file->symbols.count ? "recording" : NULL;
	symbols->has_offset_bias = true;
	symbols->offset_bias =
		file->is_absolute
			? 0
			: file->code_address - (file->has_code_offset ? file->code_offset : 0);
	return symbols;
}
