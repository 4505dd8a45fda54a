/*
 * An ELF file, read with pread and never mapped: a file that is rewritten under us must not raise
 * SIGBUS. One thread uses an elf_file at a time.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "common/vector.h"

#define BUILD_ID_MAX_SIZE 32
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX_SIZE + 1)

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	VECTOR(GElf_Phdr) loads;
	char build_id[BUILD_ID_TEXT_SIZE]; /* hexadecimal, or "" */
	int fd;                            /* -1 for an image in memory */
	struct stat status;
	uint8_t *image;
};

/* Each owns its argument from then on, and returns NULL if that is no ELF file. */
struct elf_file *elf_file_from_fd(int fd);
struct elf_file *elf_file_from_image(uint8_t *image, size_t size);

struct elf_file *elf_file_open(const char *path);

/* The same file, for another thread. */
struct elf_file *elf_file_clone(const struct elf_file *file);
void elf_file_destroy(struct elf_file *file);

/* False once the file has been written to, after which what is read from it can't be trusted. */
bool elf_file_is_unchanged(const struct elf_file *file);

/* NULL unless the section exists and has contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *header);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Each returns how many bytes it read, which may be fewer than `size`. */
size_t elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);
