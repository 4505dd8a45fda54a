#include "record/meters/meters.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "common/clock.h"
#include "record/meters/count.h"
#include "record/meters/cpufreq.h"
#include "record/meters/iostat.h"
#include "record/meters/mon.h"
#include "record/thread.h"

static const struct meter_type *const meter_types[] = {
	&cpufreq_meter, &throttling_meter, &count_meter, &mon_meter, &iostat_meter,
};

struct meter {
	const struct meter_type *type;
	void *state;
	struct meter_context context;
	pthread_t thread;
	int stop_fd;
	int ask_fd; /* for a reading out of turn; -1 unless it counts, under --last */
	atomic_bool owes_reading;
	bool is_open;
	bool is_running;
};

struct meters {
	struct meter all[ARRAY_SIZE(meter_types)];
	int stop_fd;
};

#define for_each_meter(meter, meters)                             \
	for (__typeof__(&(meters)->all[0]) meter = (meters)->all; \
	     (meter) < (meters)->all + ARRAY_SIZE(meter_types); (meter)++)

struct meters *meters_create(struct cli *cli)
{
	struct meters *meters = memory_new(struct meters);

	meters->stop_fd = -1;
	for_each_meter (meter, meters) {
		meter->type = meter_types[meter - meters->all];
		meter->ask_fd = -1;
		meter->state =
			meter->type->size ? memory_zeroed(1, meter->type->size) : meter[-1].state;
		if (meter->type->options)
			vector_push(&cli->groups, { meter->type->help_title, meter->type->options,
						    meter->state });
	}
	return meters;
}

void meters_destroy(struct meters *meters)
{
	meters_stop(meters);
	for_each_meter (meter, meters) {
		meter->type->close(meter->state);
		outbox_deinit(&meter->context.outbox);
		memory_close_at(&meter->ask_fd);
	}
	for_each_meter (meter, meters) {
		if (meter->type->size)
			free(meter->state);
	}
	memory_close_at(&meters->stop_fd);
	free(meters);
}

bool meters_are_requested(const struct meters *meters)
{
	for_each_meter (meter, meters) {
		if (meter->type->is_requested && meter->type->is_requested(meter->state))
			return true;
	}
	return false;
}

bool meters_have_own_targets(const struct meters *meters)
{
	for_each_meter (meter, meters) {
		const struct meter_type *type = meter->type;

		if (type->is_requested && type->is_requested(meter->state) &&
		    !(type->has_own_targets && type->has_own_targets(meter->state)))
			return false;
	}
	return true;
}

bool meters_prepare(struct meters *meters, const struct settings *settings, bool *is_answered,
		    struct error *error)
{
	for_each_meter (meter, meters) {
		if (meter->type->prepare &&
		    !meter->type->prepare(meter->state, settings, is_answered, error))
			return false;
	}
	return true;
}

bool meters_open(struct meters *meters, const struct meter_context *context, struct error *error)
{
	meters->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (meters->stop_fd < 0)
		return error_set(error, "cannot start the meters: %m");
	for_each_meter (meter, meters) {
		if (meter->type->is_requested && !meter->type->is_requested(meter->state))
			continue;
		meter->context = *context;
		meter->context.wake_fd = -1;
		meter->stop_fd = meters->stop_fd;
		if (meter->type->is_requested && context->settings->keep_last_ns)
			meter->ask_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		meter->is_open = meter->type->open(meter->state, &meter->context, error);
		if (!meter->is_open)
			return false;
	}
	return true;
}

/* False when the recording has ended. */
static bool wait_until(const struct meter *meter, uint64_t due_ns)
{
	struct pollfd fds[] = { { meter->stop_fd, POLLIN },
				{ meter->context.wake_fd, POLLIN },
				{ meter->ask_fd, POLLIN } };
	struct timespec left = clock_timespec_of(due_ns - MIN(due_ns, clock_now_ns()));

	ppoll(fds, ARRAY_SIZE(fds), due_ns == FOREVER ? NULL : &left, NULL);
	return !fds[0].revents;
}

static void *run(void *argument)
{
	struct meter *meter = argument;

	for (bool is_last = false;;) {
		eventfd_t count;
		bool is_asked = meter->ask_fd >= 0 && !eventfd_read(meter->ask_fd, &count);
		uint64_t due_ns =
			meter->type->poll(meter->state, &meter->context, is_last || is_asked);

		outbox_send(&meter->context.outbox, clock_now_ns());
		if (is_asked)
			meter->owes_reading = false;
		if (is_last)
			return NULL;
		is_last = !wait_until(meter, due_ns);
	}
}

void meters_start(struct meters *meters, uint64_t start_ns)
{
	for_each_meter (meter, meters) {
		meter->context.start_ns = start_ns;
		if (meter->is_open && meter->type->start)
			meter->type->start(meter->state, &meter->context);
		if (meter->is_open)
			meter->thread = thread_start(meter->type->name, run, meter);
		meter->is_running = meter->is_open;
	}
}

void meters_ask_for_readings(struct meters *meters)
{
	for_each_meter (meter, meters) {
		meter->owes_reading = meter->ask_fd >= 0;
		if (meter->owes_reading)
			eventfd_write(meter->ask_fd, 1);
	}
}

bool meters_owe_readings(const struct meters *meters)
{
	for_each_meter (meter, meters) {
		if (meter->owes_reading)
			return true;
	}
	return false;
}

void meters_stop(struct meters *meters)
{
	if (meters->stop_fd >= 0)
		eventfd_write(meters->stop_fd, 1);
	for_each_meter (meter, meters) {
		if (meter->is_running)
			pthread_join(meter->thread, NULL);
		meter->is_running = false;
	}
}
