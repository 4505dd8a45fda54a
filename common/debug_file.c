#include "common/debug_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <zlib.h>

#include "common/buffer.h"

#define MAX_CHECKSUMMED_SIZE (1024 << 20)
#define MAX_EMBEDDED_SIZE (128 << 20)
#define CHUNK_SIZE (64 << 10)

struct elf_file *debug_file_by_build_id(const char *root, const char *build_id)
{
	if (strlen(build_id) <= 2 || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;

	AUTO_FREE char *path = string_format("%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
					     root, build_id, build_id + 2);
	struct elf_file *file = elf_file_open(path);

	if (file && !strcmp(file->build_id, build_id))
		return file;
	elf_file_destroy(file);
	return NULL;
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
	AUTO_FREE uint8_t *chunk = memory_resize(NULL, CHUNK_SIZE, 1);
	uLong checksum = 0;
	uint64_t offset = 0;

	if (file->status.st_size > MAX_CHECKSUMMED_SIZE)
		return false;
	for (size_t size; (size = elf_file_read_offset(file, offset, chunk, CHUNK_SIZE));
	     offset += size)
		checksum = crc32_z(checksum, chunk, size);
	return checksum == wanted;
}

static struct elf_file *find_by_link(const struct elf_file *binary, const char *root,
				     const char *path)
{
	static const struct {
		const char *before_folder;
		const char *after_folder;
	} places[] = { { "", "" }, { "", ".debug/" }, { SYSTEM_DEBUG_FOLDER, "" } };
	GElf_Shdr header;
	GElf_Word checksum;
	const char *name = elf_file_section(binary, ".gnu_debuglink", &header)
				   ? dwelf_elf_gnu_debuglink(binary->elf, &checksum)
				   : NULL;
	int folder_length = (int)(basename(path) - path);

	for (size_t i = 0; name && !strchr(name, '/') && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *candidate =
			string_format("%s%s%.*s%s%s", root, places[i].before_folder, folder_length,
				      path, places[i].after_folder, name);
		struct elf_file *file = elf_file_open(candidate);

		if (file && file->status.st_ino != binary->status.st_ino &&
		    (*binary->build_id ? !strcmp(file->build_id, binary->build_id)
				       : has_checksum(file, checksum)))
			return file;
		elf_file_destroy(file);
	}
	return NULL;
}

struct elf_file *debug_file_find(const struct elf_file *binary, const char *root, const char *path)
{
	const char *roots[] = { root, "" };
	struct elf_file *file = NULL;

	for (size_t i = !*root; !file && i < ARRAY_SIZE(roots); i++) {
		file = debug_file_by_build_id(roots[i], binary->build_id);
		if (!file)
			file = find_by_link(binary, roots[i], path);
	}
	return file;
}

struct elf_file *debug_file_embedded(const struct elf_file *binary)
{
	GElf_Shdr header;
	Elf_Data *packed = elf_file_section_data(binary, ".gnu_debugdata", &header);
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	byte_buffer image = { 0 };

	if (!packed)
		return NULL;

	lzma_ret result = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && image.count < MAX_EMBEDDED_SIZE) {
		stream.next_out = buffer_append(&image, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		result = lzma_code(&stream, LZMA_FINISH);
		image.count -= stream.avail_out;
	}
	if (result == LZMA_STREAM_END)
		return elf_file_from_image(image.items, image.count);
	vector_deinit(&image);
	return NULL;
}
