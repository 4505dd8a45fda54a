#include "format/stack_decoder.h"

#include <sys/param.h>

#include "format/block.h"

void stack_decoder_init(struct stack_decoder *decoder)
{
	*decoder = (struct stack_decoder){ 0 };
	for (uint32_t end = 0; end < STACK_END_SLOTS; end++) {
		vector_push(&decoder->nodes, { .parent = end });
		vector_push(&decoder->ends, (uint8_t)end);
	}
}

void stack_decoder_deinit(struct stack_decoder *decoder)
{
	vector_for_each (function, &decoder->functions) {
		vector_deinit(&function->edges);
		vector_deinit(&function->leaf_offsets);
	}
	vector_deinit(&decoder->roots.edges);
	vector_deinit(&decoder->functions);
	vector_deinit(&decoder->nodes);
	vector_deinit(&decoder->ends);
}

void stack_decoder_set_function_count(struct stack_decoder *decoder, size_t count)
{
	vector_extend(&decoder->functions, count);
}

static uint32_t read_anchor(const struct stack_decoder *decoder, uint64_t code, uint32_t previous,
			    struct cursor *columns)
{
	struct cursor *anchors = &columns[COLUMN_ANCHOR];

	if (code == STACK_CODE_NEW_ELSEWHERE)
		return stack_decoder_node_id(decoder, cursor_varint(anchors),
					     &columns[COLUMN_NODE_LOW]);

	uint32_t highest = MIN(decoder->nodes.items[previous].depth, TRACE_MAX_CLIMB);

	for (uint32_t up = cursor_below(anchors, highest + 1); up; up--)
		previous = decoder->nodes.items[previous].parent;
	return previous;
}

static bool add_edge(struct stack_decoder *decoder, struct decoder_function *caller,
		     struct cursor *columns)
{
	uint64_t code = cursor_varint(&columns[COLUMN_CALLEE]);
	uint64_t callee =
		code == CALLEE_CODE_NEXT ? decoder->next_callee : code - CALLEE_CODE_FIRST_ID;
	uint32_t call_site = cursor_below(&columns[COLUMN_CALL_OFFSET], 2ULL * TRACE_MAX_OFFSET);

	if (callee >= decoder->functions.count || columns[COLUMN_CALLEE].failed)
		return false;
	vector_push(&caller->edges, { .call_site = call_site, .callee = (uint32_t)callee });
	decoder->next_callee = MAX(decoder->next_callee, (uint32_t)callee + 1);
	return true;
}

uint32_t stack_decoder_new_nodes(struct stack_decoder *decoder, uint64_t code, uint32_t previous,
				 struct cursor *columns)
{
	uint32_t id = read_anchor(decoder, code, previous, columns);
	struct trace_node node = decoder->nodes.items[id];

	while ((code = cursor_varint(&columns[COLUMN_EDGE])) != EDGE_CODE_STOP) {
		struct decoder_function *caller =
			node.depth ? &decoder->functions.items[node.function] : &decoder->roots;
		uint64_t index = code - EDGE_CODE_FIRST_INDEX;

		if (code == EDGE_CODE_NEW && add_edge(decoder, caller, columns))
			index = caller->edges.count - 1;
		if (index >= caller->edges.count || node.depth == TRACE_MAX_DEPTH ||
		    decoder->nodes.count == TRACE_MAX_NODES) {
			cursor_fail(&columns[COLUMN_EDGE]);
			break;
		}
		node.parent = id;
		node.function = caller->edges.items[index].callee;
		node.call_site = caller->edges.items[index].call_site;
		node.depth++;
		vector_push(&decoder->ends, decoder->ends.items[id]);
		id = (uint32_t)decoder->nodes.count;
		vector_push(&decoder->nodes, node);
	}
	return id;
}

uint32_t stack_decoder_leaf_offset(struct stack_decoder *decoder, uint32_t node,
				   struct cursor *columns)
{
	if (node < STACK_END_SLOTS)
		return 0;

	u32_vector *offsets =
		&decoder->functions.items[decoder->nodes.items[node].function].leaf_offsets;
	uint32_t code = cursor_below(&columns[COLUMN_LEAF], offsets->count + LEAF_CODE_FIRST_INDEX);

	if (code != LEAF_CODE_NEW)
		return offsets->items[code - LEAF_CODE_FIRST_INDEX];
	if (decoder->leaf_count == TRACE_MAX_NODES) {
		cursor_fail(&columns[COLUMN_LEAF]);
		return 0;
	}
	decoder->leaf_count++;
	vector_push(offsets, cursor_below(&columns[COLUMN_LEAF_OFFSET], TRACE_MAX_OFFSET));
	return vector_last(offsets);
}
