#include "common/symbol_store.h"

#include "common/file.h"
#include "common/log.h"

static int has(const struct elf_file *file, const char *section)
{
	GElf_Shdr header;

	return elf_file_section(file, section, &header) != NULL;
}

static bool add_file(struct symbol_store *store, const char *path)
{
	struct elf_file *file = elf_file_open(path);

	if (!file)
		return false;

	struct stored_file stored = {
		.path = string_copy(path),
		.worth[STORE_CODE] = has(file, ".text") ? 1 + has(file, ".debug_frame") : 0,
		.worth[STORE_NAMES] = 4 * has(file, ".symtab") + 2 * has(file, ".debug_info") +
				      has(file, ".text"),
	};

	memcpy(stored.build_id, file->build_id, sizeof(stored.build_id));
	vector_push(&store->files, stored);
	elf_file_destroy(file);
	return true;
}

/* Links to files count; links to folders are not followed, since they can form loops. */
static void add_folder(struct symbol_store *store, const char *top)
{
	CLEANUP(string_vector_deinit) string_vector folders = { 0 };
	struct stat status;

	vector_push(&folders, string_copy(top));
	for (size_t i = 0; i < folders.count; i++) {
		CLEANUP(string_vector_deinit) string_vector names = { 0 };

		if (!file_list(&names, "%s", folders.items[i]))
			log_error("warning: cannot read %s: %m", folders.items[i]);
		vector_for_each (name, &names) {
			char *path = string_format("%s/%s", folders.items[i], *name);

			if (!lstat(path, &status) && S_ISDIR(status.st_mode)) {
				vector_push(&folders, path);
				continue;
			}
			add_file(store, path);
			free(path);
		}
	}
}

bool symbol_store_load(struct symbol_store *store, struct error *error)
{
	struct stat status;

	vector_for_each (path, &store->paths) {
		if (stat(*path, &status) || access(*path, R_OK))
			return error_set(error, "cannot read --symbols %s: %m", *path);
		if (S_ISDIR(status.st_mode))
			add_folder(store, *path);
		else if (!add_file(store, *path))
			return error_set(error, "cannot read --symbols %s: it is not an ELF file",
					 *path);
	}
	return true;
}

void symbol_store_deinit(struct symbol_store *store)
{
	vector_for_each (file, &store->files)
		free(file->path);
	vector_deinit(&store->files);
	string_vector_deinit(&store->paths);
	interner_deinit(&store->reported);
}

static bool has_same_name(const struct stored_file *file, const char *path)
{
	const char *name = basename(file->path);
	const char *wanted = strcmp(path, "[kernel]") ? basename(path) : "vmlinux";
	size_t length = strlen(wanted);

	return !strncmp(name, wanted, length) &&
	       (!name[length] || !strcmp(name + length, ".debug"));
}

static bool is_first_report(struct symbol_store *store, const char *path)
{
	size_t count = store->reported.strings.count;

	return interner_index(&store->reported, path) == count;
}

struct elf_file *symbol_store_open(struct symbol_store *store, const char *build_id,
				   const char *path, enum store_need need)
{
	const struct stored_file *best = NULL;
	const struct stored_file *namesake = NULL;

	vector_for_each (file, &store->files) {
		/* A separate debug file has no code, and has lost where that was in the binary. */
		if (need == STORE_CODE && !file->worth[STORE_CODE])
			continue;
		if (has_same_name(file, path))
			namesake = file;
		if ((*build_id ? !strcmp(file->build_id, build_id) : namesake == file) &&
		    (!best || file->worth[need] > best->worth[need]))
			best = file;
	}
	if (best && !*build_id && is_first_report(store, path))
		log_error("warning: the recording has no build id for %s, so %s is used unchecked",
			  path, best->path);
	if (!best && namesake && is_first_report(store, path))
		log_error("warning: not using %s: its build id does not match; it has %s, and the "
			  "recorded %s has %s",
			  namesake->path, *namesake->build_id ? namesake->build_id : "none", path,
			  build_id);
	return best ? elf_file_open(best->path) : NULL;
}

uint64_t vmlinux_text_start(const struct elf_file *vmlinux, bool is_text)
{
	uint64_t start = 0;
	GElf_Shdr header;

	/* In a debug file these sections have no contents, but keep their addresses. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(vmlinux->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_file_section_name(vmlinux, &header)
					   : "";

		if (is_text && !strcmp(name, ".head.text"))
			return header.sh_addr;
		if (!strcmp(name, ".text"))
			start = header.sh_addr;
	}
	return start;
}
