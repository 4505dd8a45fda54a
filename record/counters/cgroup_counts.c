#include "record/counters/cgroup_counts.h"

#include "common/log.h"
#include "common/map.h"
#include "record/counters/cgroup_selection.h"
#include "record/counters/quota.h"
#include "record/counters/shared_counters.h"
#include "record/cpus.h"

/* BPF's table is made once, so it gets room for cgroups that come later. */
#define SPARE_CGROUPS 1024

struct watched {
	struct count_scope scope; /* named by its path */
	uint64_t id;
	bool is_gone;
	bool is_known;          /* in this interval */
	struct count_sum *sums; /* of this interval */
	struct quota quota;

	struct counter_set set; /* without BPF */
	struct count *last;     /* with it */
	struct watched *parent; /* the nearest that is watched */
};

struct watched_cpu {
	uint32_t number;
	int watch_fd;
};

struct cgroup_counts {
	const struct count_plan *plan;
	struct cgroup_selection selection;
	struct shared_counters *shared; /* NULL without BPF */
	char *cpu_mount;
	VECTOR(struct watched_cpu) cpus;
	VECTOR(struct watched *) watched; /* each after its parent */
	struct map watched_of_id;
};

static bool open_own_counters(const struct cgroup_counts *counts, struct watched *watched,
			      struct error *error)
{
	AUTO_CLOSE int folder = cgroup_open(&counts->selection.tree, watched->scope.name);

	counter_set_deinit(&watched->set);
	if (folder < 0)
		return error_set(error, "%m");
	vector_for_each (cpu, &counts->cpus) {
		struct counter_place place = { folder, (int)cpu->number, .is_cgroup = true };

		if (cpu->watch_fd >= 0 &&
		    !counter_set_add(&watched->set, counts->plan, place, error))
			return false;
	}
	return true;
}

static struct watched *find_parent(const struct cgroup_counts *counts, const char *path)
{
	for (size_t i = counts->watched.count; i--;) {
		struct watched *other = counts->watched.items[i];

		if (!other->is_gone && cgroup_is_within(path, other->scope.name))
			return other;
	}
	return NULL;
}

/* One that cannot be counted is kept all the same, and its readings say so. */
static void watch_shared(struct cgroup_counts *counts, struct watched *watched, struct error *error)
{
	watched->last = shared_counters_watch(counts->shared, watched->id, error);
	watched->is_known = watched->last != NULL;
}

static bool watch(struct cgroup_counts *counts, const struct cgroup *cgroup, struct error *error)
{
	struct watched *watched = memory_new(struct watched);

	watched->scope.name = string_copy(cgroup->path);
	watched->id = cgroup->id;
	watched->sums = memory_zeroed(counts->plan->events.count, sizeof(*watched->sums));
	watched->parent = counts->shared ? find_parent(counts, cgroup->path) : NULL;
	vector_push(&counts->watched, watched);
	map_put_pointer(&counts->watched_of_id, cgroup->id, watched);
	if (counts->shared)
		watch_shared(counts, watched, error);
	else
		watched->is_known = open_own_counters(counts, watched, error);
	if (watched->is_known)
		return true;
	counter_set_deinit(&watched->set);
	return cgroup_id(&counts->selection.tree, cgroup->path) != cgroup->id ||
	       error_wrap(error, "cannot count cgroup %s", cgroup->path);
}

static void unwatch(struct cgroup_counts *counts, struct watched *watched)
{
	map_remove(&counts->watched_of_id, watched->id);
	count_scope_deinit(&watched->scope);
	counter_set_deinit(&watched->set);
	free(watched->sums);
	free(watched->last);
	free(watched);
}

static bool choose_cgroups(struct cgroup_counts *counts, const struct cgroup_request *request,
			   const struct targets *targets, cgroup_list *chosen, struct error *error)
{
	struct cgroup_selection *selection = &counts->selection;

	if (!cgroup_selection_init(selection, error))
		return false;
	vector_for_each (list, &request->lists) {
		if (!cgroup_selection_add(selection, *list, error))
			return false;
	}
	vector_for_each (cgroup, &targets->cgroups)
		vector_push(&selection->named, { string_copy(cgroup->path), cgroup->id });
	cgroup_selection_scan(selection, chosen);
	return chosen->count ||
	       error_set(error, "no cgroup in %s matches --for-each-cgroup", selection->tree.mount);
}

static bool choose_cpus(struct cgroup_counts *counts, const struct targets *targets,
			struct error *error)
{
	AUTO_VECTOR u32_vector present = { 0 };

	if (!cpus_read(SYSFS_DEFAULT, "present", &present, error))
		return false;
	vector_for_each (cpu, &present) {
		if (targets_cover_cpu(targets, *cpu))
			vector_push(&counts->cpus, { *cpu, cpus_watch(*cpu) });
	}
	return true;
}

static bool open_shared(struct cgroup_counts *counts, size_t cgroup_count, struct error *error)
{
	counts->shared = shared_counters_open(counts->plan, counts->selection.tree.version,
					      2 * cgroup_count + SPARE_CGROUPS, error);
	vector_for_each (cpu, &counts->cpus) {
		if (counts->shared && cpu->watch_fd >= 0 &&
		    !shared_counters_add_cpu(counts->shared, cpu->number, error)) {
			shared_counters_close(counts->shared);
			counts->shared = NULL;
		}
	}
	return counts->shared;
}

static bool open_all(struct cgroup_counts *counts, const struct cgroup_request *request,
		     const struct targets *targets, struct error *error)
{
	CLEANUP(cgroup_list_deinit) cgroup_list chosen = { 0 };

	if (!choose_cgroups(counts, request, targets, &chosen, error) ||
	    !choose_cpus(counts, targets, error))
		return false;
	if (!request->avoids_bpf && !open_shared(counts, chosen.count, error)) {
		if (request->needs_bpf)
			return error_wrap(error, "cannot use --bpf-counters");
		log_note("counting cgroups without BPF: %s", error->text);
	}
	vector_for_each (cgroup, &chosen) {
		if (!watch(counts, cgroup, error))
			return false;
	}
	return true;
}

struct cgroup_counts *cgroup_counts_open(const struct cgroup_request *request,
					 const struct count_plan *plan,
					 struct meter_context *context, struct error *error)
{
	struct cgroup_counts *counts = memory_new(struct cgroup_counts);

	counts->plan = plan;
	counts->cpu_mount = quota_find_v1_mount();
	if (!open_all(counts, request, context->targets, error)) {
		cgroup_counts_close(counts);
		return NULL;
	}
	context->wake_fd = counts->selection.notify_fd;
	outbox_fact(&context->outbox, "cgroup_counters", counts->shared ? "bpf" : "plain");
	log_note("counting %zu cgroup%s", counts->watched.count,
		 counts->watched.count == 1 ? "" : "s");
	return counts;
}

void cgroup_counts_close(struct cgroup_counts *counts)
{
	if (!counts)
		return;
	vector_for_each (watched, &counts->watched)
		unwatch(counts, *watched);
	vector_for_each (cpu, &counts->cpus)
		memory_close_at(&cpu->watch_fd);
	shared_counters_close(counts->shared);
	cgroup_selection_deinit(&counts->selection);
	map_deinit(&counts->watched_of_id);
	vector_deinit(&counts->watched);
	vector_deinit(&counts->cpus);
	free(counts->cpu_mount);
	free(counts);
}

void cgroup_counts_follow_changes(struct cgroup_counts *counts)
{
	CLEANUP(cgroup_list_deinit) cgroup_list chosen = { 0 };
	struct error error;

	if (!cgroup_selection_has_changed(&counts->selection))
		return;
	cgroup_selection_scan(&counts->selection, &chosen);
	vector_for_each (watched, &counts->watched)
		(*watched)->is_gone = true;
	vector_for_each (cgroup, &chosen) {
		struct watched *watched = map_get_pointer(&counts->watched_of_id, cgroup->id);

		if (watched)
			watched->is_gone = false;
		else if (!watch(counts, cgroup, &error))
			log_error("warning: %s", error.text);
	}
}

/* The events of a CPU that has been offline are dead. */
static void follow_cpus(struct cgroup_counts *counts)
{
	bool has_new_cpu = false;
	struct error error;

	vector_for_each (cpu, &counts->cpus) {
		if (cpus_has_stayed_online(cpu->watch_fd))
			continue;
		memory_close_at(&cpu->watch_fd);
		cpu->watch_fd = cpus_watch(cpu->number);
		has_new_cpu |= cpu->watch_fd >= 0;
		if (cpu->watch_fd >= 0 && counts->shared &&
		    !shared_counters_add_cpu(counts->shared, cpu->number, &error))
			log_error("warning: %s", error.text);
	}
	vector_for_each (watched, &counts->watched) {
		if (has_new_cpu && !counts->shared)
			(*watched)->is_known = open_own_counters(counts, *watched, &error);
	}
}

/* Children come later in the list, so going backwards each is complete before its parent. */
static void read_sums(struct cgroup_counts *counts)
{
	if (counts->shared)
		shared_counters_flush(counts->shared);
	for (size_t i = counts->watched.count; i--;) {
		struct watched *watched = counts->watched.items[i];

		if (watched->is_known)
			watched->is_known =
				counts->shared ? shared_counters_read(counts->shared, watched->id,
								      watched->last, watched->sums)
					       : counter_set_read(&watched->set, watched->sums);
		for (size_t event = 0; watched->parent && event < counts->plan->events.count;
		     event++)
			count_sum_merge(&watched->parent->sums[event], &watched->sums[event]);
		if (watched->parent && watched->parent->is_gone)
			watched->parent = NULL;
	}
}

static void poll_quota(const struct cgroup_counts *counts, struct watched *watched,
		       const struct cadence *cadence)
{
	const char *path = watched->scope.name;
	AUTO_FREE char *folder = counts->cpu_mount ? string_format("%s%s", counts->cpu_mount, path)
						   : cgroup_folder(&counts->selection.tree, path);

	quota_poll(&watched->quota, folder, path, cadence);
}

static void use_freed_room(struct cgroup_counts *counts)
{
	struct error error;

	if (!counts->shared)
		return;
	vector_for_each (entry, &counts->watched) {
		if (!(*entry)->last)
			watch_shared(counts, *entry, &error);
	}
}

void cgroup_counts_poll(struct cgroup_counts *counts, const struct cadence *cadence)
{
	size_t kept = 0;

	read_sums(counts);
	vector_for_each (entry, &counts->watched) {
		struct watched *watched = *entry;

		if (cadence)
			count_scope_send(&watched->scope, counts->plan,
					 watched->is_known ? watched->sums : NULL, cadence);
		memset(watched->sums, 0, counts->plan->events.count * sizeof(*watched->sums));
		if (!watched->is_gone) {
			poll_quota(counts, watched, cadence);
			counts->watched.items[kept++] = watched;
			continue;
		}
		if (counts->shared)
			shared_counters_unwatch(counts->shared, watched->id);
		unwatch(counts, watched);
	}
	counts->watched.count = kept;
	use_freed_room(counts);
	follow_cpus(counts);
}
