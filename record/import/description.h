/* What a perf.data file says about its recording, in its attributes and feature sections. */
#pragma once

#include <linux/perf_event.h>

#include "common/cursor.h"
#include "common/interner.h"
#include "format/trace.h"
#include "record/import/embedded_names.h"

#define IMPORT_NO_FOLDERS                                        \
	"perf record --threads writes a folder; join it first: " \
	"perf inject -i FOLDER -o - | rec --import -"

struct described_event {
	struct perf_event_attr attr; /* cut or padded to the size that we know */
	u64_vector ids;
	const char *name; /* or NULL */
};

/* Zeroed is empty. Text that the file does not have is NULL. */
struct description {
	struct interner texts;
	VECTOR(struct described_event) events;
	struct map build_ids; /* from one interned text, a path, to another */
	struct embedded_names embedded;
	const char *host;
	const char *kernel;
	const char *arch;
	const char *cpu_model;
	const char *command;
	const char *tool; /* NULL for perf */
	const char *simpleperf_events;
	const char *unsupported; /* why the samples can't be read, if they can't */
	uint32_t cpu_count;
	bool is_system_wide;
	struct trace_wall_clock wall_clock;
};

void description_deinit(struct description *description);

void description_add_event(struct description *description, struct cursor attr, struct cursor ids);

/* A malformed section is used as far as it makes sense. */
void description_add_feature(struct description *description, uint64_t feature,
			     struct cursor section);
void description_add_build_ids(struct description *description, struct cursor records);
void description_update_event(struct description *description, struct cursor update);

/* "" if the file lists none for that path. */
const char *description_build_id(struct description *description, const char *path);
const char *description_event_name(struct description *description,
				   const struct described_event *event);
