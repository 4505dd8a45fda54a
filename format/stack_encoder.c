#include "format/stack_encoder.h"

#include <sys/param.h>

#include "format/block.h"

/* A child's key packs a node, a frame and a function; the writer's segments keep them this small.
 */
#define ID_BITS 21
#define NO_FRAME ((1U << ID_BITS) - 1)

uint32_t stack_encoder_add_frame(struct stack_encoder *encoder, uint32_t function,
				 uint32_t call_site)
{
	vector_extend(&encoder->functions, function + 1);
	vector_push(&encoder->frames, { .function = function, .call_site = call_site });
	return (uint32_t)encoder->frames.count - 1;
}

static uint64_t child_key(uint32_t parent, struct encoder_node child)
{
	return ((uint64_t)parent << ID_BITS | child.caller_frame) << ID_BITS | child.function;
}

/* The call that leads to `frames[level]`. */
static struct encoder_node call_at(const struct stack_encoder *encoder, const uint32_t *frames,
				   size_t level)
{
	return (struct encoder_node){
		.caller_frame = level ? frames[level - 1] : NO_FRAME,
		.function = encoder->frames.items[frames[level]].function,
	};
}

static uint32_t find_child(const struct stack_encoder *encoder, uint32_t parent,
			   struct encoder_node call)
{
	uint32_t first = encoder->nodes.items[parent].first_child;
	const struct encoder_node *node = &encoder->nodes.items[first];

	if (!first || (node->caller_frame == call.caller_frame && node->function == call.function))
		return first;
	return (uint32_t)map_get(&encoder->later_children, child_key(parent, call));
}

static uint32_t find_edge(const struct stack_encoder *encoder, const struct encoder_frame *caller,
			  struct encoder_node call)
{
	if (caller && (!caller->first_edge_code || caller->first_callee == call.function))
		return caller->first_edge_code;
	return (uint32_t)map_get(&encoder->edge_codes,
				 map_key_of_pair(call.caller_frame, call.function));
}

static void add_edge(struct stack_encoder *encoder, struct encoder_frame *caller,
		     struct encoder_node call)
{
	uint32_t *count = caller ? &encoder->functions.items[caller->function].edge_count
				 : &encoder->root_edge_count;
	uint32_t code = EDGE_CODE_FIRST_INDEX + (*count)++;

	if (caller && !caller->first_edge_code) {
		caller->first_callee = call.function;
		caller->first_edge_code = code;
	} else {
		*map_slot(&encoder->edge_codes, map_key_of_pair(call.caller_frame, call.function)) =
			code;
	}
}

static void put_edge(struct stack_encoder *encoder, struct encoder_node call, byte_buffer *columns)
{
	struct encoder_frame *caller =
		call.caller_frame == NO_FRAME ? NULL : &encoder->frames.items[call.caller_frame];
	uint32_t code = find_edge(encoder, caller, call);

	buffer_put_varint(&columns[COLUMN_EDGE], code ? code : EDGE_CODE_NEW);
	if (code)
		return;
	add_edge(encoder, caller, call);
	buffer_put_varint(&columns[COLUMN_CALL_OFFSET], caller ? caller->call_site : 0);
	buffer_put_varint(&columns[COLUMN_CALLEE], call.function == encoder->next_callee
							   ? CALLEE_CODE_NEXT
							   : CALLEE_CODE_FIRST_ID + call.function);
	encoder->next_callee = MAX(encoder->next_callee, call.function + 1);
}

static uint32_t add_child(struct stack_encoder *encoder, uint32_t parent, struct encoder_node call)
{
	uint32_t child = (uint32_t)encoder->nodes.count;

	if (encoder->nodes.items[parent].first_child)
		*map_slot(&encoder->later_children, child_key(parent, call)) = child;
	else
		encoder->nodes.items[parent].first_child = child;
	vector_push(&encoder->nodes, call);
	return child;
}

static void put_node_id(uint32_t node, uint32_t base, byte_buffer *high, byte_buffer *columns)
{
	buffer_put_varint(high, base + (node >> NODE_LOW_BITS));
	vector_push(&columns[COLUMN_NODE_LOW], (uint8_t)node);
}

static void put_leaf(struct stack_encoder *encoder, uint32_t frame, byte_buffer *columns)
{
	struct encoder_frame *leaf = &encoder->frames.items[frame];

	buffer_put_varint(&columns[COLUMN_LEAF], leaf->leaf_code);
	if (leaf->leaf_code != LEAF_CODE_NEW)
		return;
	buffer_put_varint(&columns[COLUMN_LEAF_OFFSET], call_site_offset(leaf->call_site));
	leaf->leaf_code =
		LEAF_CODE_FIRST_INDEX + encoder->functions.items[leaf->function].leaf_count++;
}

/* How many leading frames have the same nodes as on the path. */
static size_t shared_depth(const struct stack_encoder *encoder, const struct encoder_path *path,
			   const uint32_t *frames, size_t depth)
{
	size_t limit = MIN(depth, path->frames.count);
	size_t level = 0;

	while (level < limit && frames[level] == path->frames.items[level])
		level++;
	/* The first frame that differs may only be elsewhere in the same function. */
	if (level < limit && encoder->frames.items[frames[level]].function ==
				     encoder->frames.items[path->frames.items[level]].function)
		level++;
	return level;
}

void stack_encoder_put(struct stack_encoder *encoder, struct encoder_path *path, enum stack_end end,
		       const uint32_t *frames, size_t depth, byte_buffer *columns)
{
	vector_extend(&encoder->nodes, STACK_END_SLOTS);
	vector_extend(&path->nodes, depth + 1);

	uint32_t *nodes = path->nodes.items;
	uint32_t previous = nodes[path->frames.count];
	bool has_same_root = nodes[0] == end;
	size_t shared = has_same_root ? shared_depth(encoder, path, frames, depth) : 0;
	size_t known = shared;

	nodes[0] = end;
	for (size_t level = shared; level < depth; level++)
		__builtin_prefetch(&encoder->frames.items[frames[level]]);
	while (known < depth && (nodes[known + 1] = find_child(encoder, nodes[known],
							       call_at(encoder, frames, known))))
		known++;

	if (known == depth && nodes[depth] == previous) {
		buffer_put_varint(&columns[COLUMN_STACK], STACK_CODE_SAME);
	} else if (known == depth) {
		put_node_id(nodes[depth], STACK_CODE_FIRST_ID, &columns[COLUMN_STACK], columns);
	} else if (has_same_root && known == shared &&
		   path->frames.count - shared <= TRACE_MAX_CLIMB) {
		buffer_put_varint(&columns[COLUMN_STACK], STACK_CODE_NEW_NEARBY);
		buffer_put_varint(&columns[COLUMN_ANCHOR], path->frames.count - shared);
	} else {
		buffer_put_varint(&columns[COLUMN_STACK], STACK_CODE_NEW_ELSEWHERE);
		put_node_id(nodes[known], 0, &columns[COLUMN_ANCHOR], columns);
	}
	for (size_t level = known; level < depth; level++) {
		struct encoder_node call = call_at(encoder, frames, level);

		put_edge(encoder, call, columns);
		nodes[level + 1] = add_child(encoder, nodes[level], call);
	}
	if (known < depth)
		buffer_put_varint(&columns[COLUMN_EDGE], EDGE_CODE_STOP);

	path->frames.count = depth;
	if (depth) {
		put_leaf(encoder, frames[depth - 1], columns);
		memcpy(vector_reserve(&path->frames, depth), frames, depth * sizeof(*frames));
	}
}

void stack_encoder_deinit(struct stack_encoder *encoder)
{
	vector_deinit(&encoder->frames);
	vector_deinit(&encoder->nodes);
	vector_deinit(&encoder->functions);
	map_deinit(&encoder->later_children);
	map_deinit(&encoder->edge_codes);
	*encoder = (struct stack_encoder){ 0 };
}
