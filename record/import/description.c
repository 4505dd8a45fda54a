#include "record/import/description.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/text.h"
#include "record/events/generic.h"

#define LISTED_BUILD_ID_SIZE 20
#define MISC_BUILD_ID_SIZE (1 << 15)
#define UPDATE_NAME 2

enum feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENTS = 12,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_NOTES = 129,
	FEATURE_SIMPLEPERF_FILES_2 = 132,
	FEATURE_HIPERF_FILES = 192,
	FEATURE_HIPERF_STACK_TABLE = 197,
};

void description_deinit(struct description *description)
{
	vector_for_each (event, &description->events)
		vector_deinit(&event->ids);
	vector_deinit(&description->events);
	map_deinit(&description->build_ids);
	embedded_names_deinit(&description->embedded);
	interner_deinit(&description->texts);
}

void description_add_event(struct description *description, struct cursor attr, struct cursor ids)
{
	struct described_event event = { 0 };

	memcpy(&event.attr, attr.next, MIN(cursor_left(&attr), sizeof(event.attr)));
	while (cursor_left(&ids) >= sizeof(uint64_t))
		vector_push(&event.ids, cursor_u64(&ids));
	vector_push(&description->events, event);
}

static const char *read_text(struct description *description, struct cursor *section)
{
	const char *text = interner_bytes(&description->texts, cursor_sized_part(section));

	return *text ? text : NULL;
}

static void set_build_id(struct description *description, const char *path, const char *build_id)
{
	const char *key = interner_text(&description->texts, path);

	map_put_pointer(&description->build_ids, (uintptr_t)key,
			interner_text(&description->texts, build_id));
}

void description_add_build_ids(struct description *description, struct cursor records)
{
	while (cursor_left(&records)) {
		char text[BUILD_ID_TEXT_SIZE];

		cursor_u32(&records);

		uint16_t misc = cursor_u16(&records);
		struct cursor body = cursor_part(
			&records, cursor_u16(&records) - sizeof(struct perf_event_header));

		cursor_u32(&body);

		const uint8_t *id = cursor_bytes(&body, LISTED_BUILD_ID_SIZE);
		size_t stated_size = cursor_u32(&body) & UINT8_MAX;
		size_t size = misc & MISC_BUILD_ID_SIZE ? MIN(stated_size, LISTED_BUILD_ID_SIZE)
							: LISTED_BUILD_ID_SIZE;

		if (body.failed)
			return;
		/* Without a size, a shorter id is padded with zeros. */
		while (!(misc & MISC_BUILD_ID_SIZE) && size && !memcmp(id + size - 4, "\0\0\0", 4))
			size -= 4;
		text_hex(text, id, size);
		set_build_id(description, interner_bytes(&description->texts, body), text);
	}
}

const char *description_build_id(struct description *description, const char *path)
{
	const char *listed = map_get_pointer(&description->build_ids,
					     (uintptr_t)interner_text(&description->texts, path));
	const struct embedded_file *embedded = embedded_names_find(&description->embedded, path);

	return listed ? listed : embedded ? embedded->build_id : "";
}

static void name_event(struct description *description, uint64_t id, const char *name)
{
	vector_for_each (event, &description->events) {
		vector_for_each (own_id, &event->ids) {
			if (*own_id == id)
				event->name = name;
		}
	}
}

void description_update_event(struct description *description, struct cursor update)
{
	uint64_t kind = cursor_u64(&update);
	uint64_t id = cursor_u64(&update);

	if (kind == UPDATE_NAME && cursor_left(&update))
		name_event(description, id, interner_bytes(&description->texts, update));
}

static void read_event_names(struct description *description, struct cursor section)
{
	uint32_t count = cursor_u32(&section);
	uint32_t attr_size = cursor_u32(&section);

	for (size_t i = 0; i < MIN(count, description->events.count); i++) {
		cursor_bytes(&section, attr_size);

		uint32_t id_count = cursor_u32(&section);

		description->events.items[i].name = read_text(description, &section);
		cursor_array(&section, id_count, sizeof(uint64_t));
	}
}

/* `-a`, alone or after other options that take no value. */
static bool asks_for_all_cpus(const char *word)
{
	return !strcmp(word, "--all-cpus") ||
	       (*word == '-' && word[1 + strspn(word + 1, "bdgqsvzBNPRT")] == 'a');
}

static void read_command(struct description *description, struct cursor section)
{
	AUTO_VECTOR byte_buffer line = { 0 };
	struct cursor as_one_text = section;
	bool is_past_options = false;

	/* hiperf stores one text where the others store a list of words. */
	if (cursor_u32(&as_one_text) == cursor_left(&as_one_text)) {
		description->command = interner_bytes(&description->texts, as_one_text);
		description->is_system_wide |= strstr(description->command, " -a") != NULL;
		return;
	}
	for (uint32_t count = cursor_u32(&section); count && !section.failed; count--) {
		const char *word = read_text(description, &section);

		word = word ? word : "";
		is_past_options |= !strcmp(word, "--");
		description->is_system_wide |= !is_past_options && asks_for_all_cpus(word);
		buffer_put(&line, " ", line.count > 0);
		buffer_put(&line, word, strlen(word));
	}
	description->command =
		interner_bytes(&description->texts, cursor_over(line.items, line.count));
}

static void read_simpleperf_notes(struct description *description, struct cursor section)
{
	while (cursor_left(&section)) {
		const char *key = cursor_string(&section, SIZE_MAX);
		const char *value = cursor_string(&section, SIZE_MAX);

		if (!strcmp(key, "event_type_info"))
			description->simpleperf_events = interner_text(&description->texts, value);
	}
}

static void read_clock(struct description *description, struct cursor section)
{
	cursor_u64(&section);
	description->wall_clock.unix_us = cursor_u64(&section) / NS_PER_US;
	description->wall_clock.time_us = cursor_u64(&section) / NS_PER_US;
}

static void add_vendor_feature(struct description *description, uint64_t feature,
			       struct cursor section)
{
	description->tool = feature >= FEATURE_HIPERF_FILES ? "hiperf" : "simpleperf";
	if (feature == FEATURE_SIMPLEPERF_FILES)
		embedded_names_add_simpleperf(&description->embedded, section);
	else if (feature == FEATURE_SIMPLEPERF_FILES_2)
		embedded_names_add_simpleperf_2(&description->embedded, section);
	else if (feature == FEATURE_SIMPLEPERF_NOTES)
		read_simpleperf_notes(description, section);
	else if (feature == FEATURE_HIPERF_FILES)
		embedded_names_add_hiperf(&description->embedded, section);
	else if (feature == FEATURE_HIPERF_STACK_TABLE)
		description->unsupported =
			"its stacks are in hiperf's own table; record it without --dedup_stack";
}

void description_add_feature(struct description *description, uint64_t feature,
			     struct cursor section)
{
	const char **const texts[] = {
		[FEATURE_HOST] = &description->host,
		[FEATURE_KERNEL] = &description->kernel,
		[FEATURE_ARCH] = &description->arch,
		[FEATURE_CPU_MODEL] = &description->cpu_model,
	};

	if (feature < ARRAY_SIZE(texts) && texts[feature])
		*texts[feature] = read_text(description, &section);
	else if (feature == FEATURE_BUILD_IDS)
		description_add_build_ids(description, section);
	else if (feature == FEATURE_CPU_COUNT)
		description->cpu_count = (uint32_t)(cursor_u64(&section) >> 32);
	else if (feature == FEATURE_COMMAND)
		read_command(description, section);
	else if (feature == FEATURE_EVENTS)
		read_event_names(description, section);
	else if (feature == FEATURE_CLOCK)
		read_clock(description, section);
	else if (feature == FEATURE_DIRECTORY)
		description->unsupported = IMPORT_NO_FOLDERS;
	else if (feature >= FEATURE_SIMPLEPERF_FILES)
		add_vendor_feature(description, feature, section);
}

/* simpleperf lists `name,type,config` lines. */
static const char *simpleperf_name(struct description *description,
				   const struct perf_event_attr *attr)
{
	AUTO_FREE char *wanted =
		string_format(",%" PRIu32 ",%" PRIu64, attr->type, (uint64_t)attr->config);

	for (const char *line = description->simpleperf_events; line && *line;) {
		size_t length = strcspn(line, "\n");
		size_t name_length = length - MIN(length, strlen(wanted));

		if (name_length && !memcmp(line + name_length, wanted, strlen(wanted)))
			return interner_bytes(&description->texts, cursor_over(line, name_length));
		line += length + (line[length] != '\0');
	}
	return NULL;
}

static const char *generic_name(struct description *description, const struct perf_event_attr *attr)
{
	AUTO_FREE char *name = generic_event_name(attr->type, attr->config);

	if (!name)
		name = string_format("type=%" PRIu32 "/config=0x%" PRIx64, attr->type,
				     (uint64_t)attr->config);
	return interner_text(&description->texts, name);
}

const char *description_event_name(struct description *description,
				   const struct described_event *event)
{
	const char *name = event->name ? event->name : simpleperf_name(description, &event->attr);

	return name ? name : generic_name(description, &event->attr);
}
