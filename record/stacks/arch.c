#include "record/stacks/arch.h"

#include "common/memory.h"

static const struct arch *const architectures[] = { &arch_x86_64, &arch_arm64 };

const struct arch *arch_by_name(const char *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (!strcmp(machine, architectures[i]->name))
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
