#include "common/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/descriptors.h"
#include "common/file.h"
#include "common/text.h"

/* Whoever is profiled chooses the file, so what it can make us read into memory is bounded. */
#define MAX_SECTION_SIZE (1024 << 20)
#define MAX_NOTE_SIZE (16 << 20)
#define MAX_SECTION_COUNT (1 << 20)

static bool has_sane_sections(Elf *elf)
{
	GElf_Shdr header;
	size_t count;

	if (elf_getshdrnum(elf, &count) || count > MAX_SECTION_COUNT)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type == SHT_NOTE && header.sh_size > MAX_NOTE_SIZE) ||
		    (header.sh_type != SHT_PROGBITS && header.sh_type != SHT_NOBITS &&
		     header.sh_size > MAX_SECTION_SIZE))
			return false;
	}
	return true;
}

static struct elf_file *read_headers(struct elf_file *file)
{
	const void *build_id;
	GElf_Phdr segment;

	if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
	    !has_sane_sections(file->elf)) {
		elf_file_destroy(file);
		return NULL;
	}
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			vector_push(&file->loads, segment);
	}

	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);

	if (size > 0)
		text_hex(file->build_id, build_id, MIN((size_t)size, BUILD_ID_MAX_SIZE));
	return file;
}

struct elf_file *elf_file_from_fd(int fd)
{
	struct elf_file *file = memory_new(struct elf_file);

	elf_version(EV_CURRENT);
	file->fd = fd;
	if (fd >= 0 && !fstat(fd, &file->status))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return read_headers(file);
}

struct elf_file *elf_file_from_image(uint8_t *image, size_t size)
{
	struct elf_file *file = memory_new(struct elf_file);

	elf_version(EV_CURRENT);
	file->fd = -1;
	file->image = image;
	file->status.st_size = (off_t)size;
	file->elf = elf_memory((char *)image, size);
	return read_headers(file);
}

struct elf_file *elf_file_open(const char *path)
{
	struct stat status;
	int fd = file_open_regular(path, 0, &status);

	return fd < 0 ? NULL : elf_file_from_fd(fd);
}

struct elf_file *elf_file_clone(const struct elf_file *file)
{
	size_t size = (size_t)file->status.st_size;

	if (file->image)
		return elf_file_from_image(memcpy(memory_resize(NULL, size, 1), file->image, size),
					   size);

	struct elf_file *clone =
		elf_file_from_fd(descriptors_warn_if_out(fcntl(file->fd, F_DUPFD_CLOEXEC, 0)));

	if (clone)
		clone->status = file->status;
	return clone;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	memory_close_at(&file->fd);
	vector_deinit(&file->loads);
	free(file->image);
	free(file);
}

bool elf_file_is_unchanged(const struct elf_file *file)
{
	struct stat now;

	return file->image || (!fstat(file->fd, &now) && now.st_size == file->status.st_size &&
			       clock_ns_of(now.st_mtim) == clock_ns_of(file->status.st_mtim));
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names)
				   ? NULL
				   : elf_strptr(file->elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_file_section_name(file, header), name))
			return header->sh_size && header->sh_size <= MAX_SECTION_SIZE ? section
										      : NULL;
	}
	return NULL;
}

Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = elf_file_section(file, name, header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	return data && data->d_buf ? data : NULL;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vector_for_each (load, &file->loads) {
		if (offset - load->p_offset < load->p_filesz) {
			*address = offset - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

size_t elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
	uint64_t file_size = (uint64_t)file->status.st_size;

	if (offset >= file_size)
		return 0;
	size = (size_t)MIN(size, file_size - offset);
	if (file->image) {
		memcpy(bytes, file->image + offset, size);
		return size;
	}

	ssize_t got = pread(file->fd, bytes, size, (off_t)offset);

	return got < 0 ? 0 : (size_t)got;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
	vector_for_each (load, &file->loads) {
		uint64_t into = address - load->p_vaddr;

		if (into < load->p_filesz)
			return elf_file_read_offset(file, load->p_offset + into, bytes,
						    (size_t)MIN(size, load->p_filesz - into));
	}
	return 0;
}
