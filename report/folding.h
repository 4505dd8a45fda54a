/* Stacks as `root;...;leaf`. */
#pragma once

#include "common/buffer.h"
#include "report/model.h"

/* A name as one item of such a line: a semicolon in it becomes a colon. */
void folding_put_name(byte_buffer *line, const char *name);

/* Zeroed is ready. It keeps the previous stack, most of which the next one usually shares. */
struct folder {
	byte_buffer text;
	VECTOR(struct folded_frame {
		uint64_t stack;
		size_t end; /* in `text` */
	}) frames;
	u32_vector path;
};

/* Valid until the next call. */
const char *folder_fold(struct folder *folder, const struct model *model, uint32_t stack);
void folder_deinit(struct folder *folder);
