/*
 * A frame on its way from the unwinder to the namer, in one word: a module's slot, an address in
 * that module, and whether that is a return address, which belongs to the instruction before it.
 * The address is a file offset; in JIT code and the kernel it is the low bits of the real one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LOCATION_ADDRESS_BITS 48
#define LOCATION_ADDRESS_MASK ((UINT64_C(1) << LOCATION_ADDRESS_BITS) - 1)
#define LOCATION_IS_RETURN (UINT64_C(1) << LOCATION_ADDRESS_BITS)
#define LOCATION_SLOTS (1U << 15)

/* Slot 0 stands for addresses that are in no module. */
#define LOCATION_UNKNOWN UINT64_C(0)

static inline uint64_t location_of(uint32_t slot, uint64_t address, bool is_return)
{
	return (uint64_t)(slot << 1 | is_return) << LOCATION_ADDRESS_BITS |
	       (address & LOCATION_ADDRESS_MASK);
}

static inline uint32_t location_slot(uint64_t location)
{
	return (uint32_t)(location >> (LOCATION_ADDRESS_BITS + 1));
}

static inline uint64_t location_address(uint64_t location)
{
	return location & LOCATION_ADDRESS_MASK;
}

static inline bool location_is_return(uint64_t location)
{
	return location & LOCATION_IS_RETURN;
}
