#include "record/stacks/arch.h"

#include "common/memory.h"

static const struct arch *const architectures[] = { &arch_x86_64, &arch_arm64, &arch_arm };

const struct arch *arch_by_name(const char *machine)
{
	/* 32-bit Arm goes by its version, such as armv7l. */
	const char *name = strncmp(machine, "armv", strlen("armv")) ? machine : arch_arm.name;

	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (!strcmp(name, architectures[i]->name))
			return architectures[i];
	}
	return NULL;
}

const struct arch *arch_by_elf_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (architectures[i]->elf_machine == machine)
			return architectures[i];
	}
	return NULL;
}

const struct arch *arch_native(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (architectures[i]->run_integer_chain)
			return architectures[i];
	}
	return NULL;
}
