/*
 * The vocabulary of a trace, shared by its writer and its reader. `docs/format.md` specifies the
 * bytes. Times are microseconds of CLOCK_MONOTONIC. Ids count from 0 and belong to one segment.
 * The numbers in these enums are on disk: add to them, never reuse them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_VERSION 1

/* What a trace may claim. A reader refuses more; a writer stays far below. */
enum trace_limit {
	TRACE_MAX_BLOCK_SIZE = 64 << 20, /* stored, and also decompressed */
	TRACE_MAX_BLOCK_ROWS = 1 << 20,  /* samples, readings, gaps or usages */
	TRACE_MAX_NAME = 4096,
	TRACE_MAX_DEPTH = 1 << 14,
	TRACE_MAX_CLIMB = 255, /* from one sample's stack up to where the next one leaves it */
	TRACE_MAX_CPUS = 1 << 13,
	TRACE_MAX_OFFSET = 1 << 30, /* of an address within its function */
	/* For each segment: */
	TRACE_MAX_EVENTS = 256,
	TRACE_MAX_ENTRIES = 1 << 20, /* facts, threads, modules, functions or series */
	TRACE_MAX_NODES = 1 << 22,   /* stack nodes, or leaf addresses */
	TRACE_MAX_TEXT = 256 << 20,
};

/* Why a stack has no further caller. */
enum stack_end {
	STACK_END_ROOT,            /* it has none */
	STACK_END_TRUNCATED,       /* the caller's frame is outside the copied stack */
	STACK_END_NO_UNWIND_INFO,  /* nothing describes this frame */
	STACK_END_BAD_FRAME,       /* what was computed is not a caller */
	STACK_END_UNMAPPED,        /* the address is in no known mapping */
	STACK_END_UNSUPPORTED_ABI, /* this build can't unwind the task */
	STACK_END_FRAME_POINTERS,  /* a chain that the kernel or another tool gave us ends here */
	STACK_END_NO_STACK,        /* callers were not recorded */
	STACK_END_ESTIMATED, /* not taken: it is that of a wait of the same thread and length */
	STACK_END_KNOWN,
	STACK_END_SLOTS = 16,
};

const char *stack_end_name(unsigned int end);

/* Unwinding was tried, and did not reach the root. */
static inline bool stack_end_is_incomplete(unsigned int end)
{
	return end != STACK_END_ROOT && end != STACK_END_FRAME_POINTERS &&
	       end != STACK_END_NO_STACK && end != STACK_END_ESTIMATED;
}

enum trace_event_kind {
	TRACE_EVENT_CLOCK,    /* a sample weighs 1, and stands for `period_ns` of CPU time */
	TRACE_EVENT_COUNT,    /* a sample weighs as many events as it stands for */
	TRACE_EVENT_BLOCKED,  /* a wait that ends at the sample's time; weighs its microseconds */
	TRACE_EVENT_RUNNABLE, /* the same, for a wait for a CPU */
};

struct trace_event {
	const char *name;
	uint32_t kind;
	uint64_t period_ns; /* between two samples of a busy CPU; 0 if there is no such rate */
	/*
	 * Its samples add to those of another event, and are not counted themselves: a counter that
	 * was read along with a sample, or the first parts of a wait that goes on.
	 */
	bool is_secondary;
};

/* A thread under one name and in one cgroup. A renamed thread has several entries. */
struct trace_thread {
	uint64_t serial; /* the same for all of one thread's entries, even if ids are used again */
	uint32_t pid;
	uint32_t tid;
	const char *comm;
	const char *process_comm;
	const char *cgroup; /* "" if it was not recorded */
};

enum trace_module_flag {
	TRACE_MODULE_KERNEL = 1 << 0,
	TRACE_MODULE_JIT = 1 << 1,
	/* The file could not be read, so addresses are file offsets, not ELF addresses. */
	TRACE_MODULE_FILE_OFFSETS = 1 << 2,
	/* The core kernel's addresses count from `_stext`, unless one of these is set. */
	TRACE_MODULE_FROM_TEXT = 1 << 3,
	TRACE_MODULE_UNANCHORED = 1 << 4, /* from no known symbol */
};

struct trace_module {
	const char *path;
	const char *build_id;   /* hexadecimal; "" if there is none */
	const char *names_from; /* "symtab", "dynsym", "kallsyms", ..., "none" */
	uint32_t flags;
};

struct trace_function {
	uint32_t module;
	uint64_t start;   /* within the module */
	const char *name; /* "" if it has none */
};

enum trace_series_kind {
	TRACE_SERIES_LEVEL,  /* a reading holds until the next one */
	TRACE_SERIES_AMOUNT, /* a reading is what was added during its span */
};

/* A quantity in a scope, such as "frequency" in "cpu0". */
struct trace_series {
	const char *meter;
	const char *scope;
	const char *name;
	const char *unit;
	uint32_t kind;
	double scale; /* a value times this is in `unit` */
};

enum trace_reading_state {
	TRACE_READING_VALID,
	TRACE_READING_UNKNOWN, /* it could not be read this time */
	TRACE_READING_UNSUPPORTED,
	TRACE_READING_STATES = 4,
};

struct trace_reading {
	uint64_t time_us;
	uint64_t span_us; /* of an amount: it covers this long before `time_us` */
	int64_t value;
	uint64_t enabled_ns; /* of a counter, during the span; else 0 */
	uint64_t running_ns;
	uint32_t series;
	uint32_t state;
};

/* Whether it holds until the next. A level with a span belongs to that interval alone. */
static inline bool trace_reading_lasts(const struct trace_series *series,
				       const struct trace_reading *reading)
{
	return series->kind == TRACE_SERIES_LEVEL && !reading->span_us;
}

#define TRACE_CPU_UNKNOWN (-1)

struct trace_sample {
	uint64_t time_us;
	uint64_t weight;
	uint32_t thread;
	int16_t cpu;
	uint16_t event;
	uint32_t mhz; /* the CPU's clock; 0 if unknown */
	/* Filled by the reader. */
	uint32_t node;
	uint32_t leaf_offset;
	uint8_t end; /* the root of its node */
};

enum trace_gap_kind {
	TRACE_GAP_LOST_SAMPLES,
	TRACE_GAP_LOST_RECORDS, /* of mappings, tasks and context switches */
	TRACE_GAP_THROTTLED,    /* the kernel paused an event `count` times */
	TRACE_GAP_UNOBSERVED,   /* nothing was recording for `count` microseconds */
	TRACE_GAP_LOST_READINGS,
	TRACE_GAP_SKIPPED_SAMPLES, /* that were due and not taken, though there was room */
	TRACE_GAP_KINDS,
};

struct trace_gap {
	uint32_t kind;
	uint64_t time_us;
	uint64_t count;
};

/* How long a thread ran, and waited for a CPU after being preempted, since its previous usage. */
struct trace_usage {
	uint32_t thread;
	uint64_t cpu_us;
	uint64_t runnable_us;
};

struct trace_fact {
	const char *key;
	const char *value;
};

/* Ties the trace's clock to the device's wall clock. */
struct trace_wall_clock {
	uint64_t time_us;
	uint64_t unix_us; /* 0 if unknown */
	int32_t utc_offset_s;
};
