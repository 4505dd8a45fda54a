#include "report/folding.h"

void folding_put_name(byte_buffer *line, const char *name)
{
	size_t length = strlen(name);
	char *copy = memcpy(buffer_append(line, length), name, length);

	for (char *at = copy; (at = memchr(at, ';', length - (size_t)(at - copy)));)
		*at = ':';
}

const char *folder_fold(struct folder *folder, const struct model *model, uint32_t stack)
{
	const struct stack *stacks = model->stacks.all.items;
	size_t kept = folder->frames.count;

	/* Ids rise along a stack, so the two paths can be walked back in step until they meet. */
	for (folder->path.count = 0;; stack = stacks[stack].parent) {
		while (kept && folder->frames.items[kept - 1].stack > stack)
			kept--;
		if (stack == (kept ? folder->frames.items[kept - 1].stack : STACK_EMPTY))
			break;
		vector_push(&folder->path, stack);
	}
	folder->frames.count = kept;
	folder->text.count = kept ? folder->frames.items[kept - 1].end : 0;
	while (folder->path.count) {
		stack = folder->path.items[--folder->path.count];
		buffer_put(&folder->text, ";", folder->frames.count > 0);
		folding_put_name(&folder->text,
				 model->functions.items[stacks[stack].function].name);
		vector_push(&folder->frames, { stack, folder->text.count });
	}
	vector_push(&folder->text, 0);
	return (const char *)folder->text.items;
}

void folder_deinit(struct folder *folder)
{
	vector_deinit(&folder->text);
	vector_deinit(&folder->frames);
	vector_deinit(&folder->path);
}
