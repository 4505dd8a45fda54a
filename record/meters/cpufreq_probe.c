/*
 * Measures the clock by timing a chain of dependent additions, each of which takes one cycle. It
 * visits only the CPUs on which targets were sampled, and takes each for about 20 µs.
 */
#include <sched.h>
#include <sys/param.h>

#include "common/clock.h"
#include "record/cpus.h"
#include "record/meters/cpufreq.h"
#include "record/stacks/arch.h"

#define ROUNDS 200
#define TRIES 3
#define MHZ_STEP 10
#define REACH_NS (500 * NS_PER_MS)

/* On real cores a floating-point addition takes 2 to 8 cycles. Emulators take 1, or dozens. */
#define FEWEST_FLOAT_CYCLES 1.5
#define MOST_FLOAT_CYCLES 9.0
#define EMULATOR_CHECKS 5

struct probe {
	const struct arch *arch;
	u32_vector cpus;
	struct frequency_series series;
};

/* The best of a few tries, since an interrupt can only make one slower. */
static uint64_t fastest_ns(void (*chain)(uint64_t), uint64_t rounds)
{
	uint64_t fastest = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		uint64_t start = clock_now_ns();

		chain(rounds);

		uint64_t elapsed = clock_now_ns() - start;

		fastest = MIN(fastest, elapsed);
	}
	return fastest;
}

/* Timing a single round as well cancels the cost of reading the clock. */
static double instructions_per_us(void (*chain)(uint64_t))
{
	uint64_t overhead = fastest_ns(chain, 1);
	uint64_t elapsed = fastest_ns(chain, ROUNDS + 1);

	return elapsed > overhead ? (double)(ROUNDS * NS_PER_US * ARCH_CHAIN_LENGTH) /
					    (double)(elapsed - overhead)
				  : 0;
}

static bool is_real_core(const struct arch *arch)
{
	int votes = 0;

	for (int i = 0; i < EMULATOR_CHECKS && 2 * votes < EMULATOR_CHECKS; i++) {
		double integers = instructions_per_us(arch->run_integer_chain);
		double floats = instructions_per_us(arch->run_float_chain);

		votes += integers > floats * FEWEST_FLOAT_CYCLES &&
			 integers < floats * MOST_FLOAT_CYCLES;
	}
	return 2 * votes > EMULATOR_CHECKS;
}

static void close_source(void *state)
{
	struct probe *probe = state;

	vector_deinit(&probe->cpus);
	frequency_series_deinit(&probe->series);
	free(probe);
}

static void *open_source(struct meter_context *context, struct error *error)
{
	struct probe *probe = memory_new(struct probe);

	probe->arch = arch_native();
	probe->series = (struct frequency_series){ .name = "frequency",
						   .is_clock = true,
						   .reach_ns = REACH_NS };
	if (!probe->arch)
		error_set(error, "this build has no probe for this architecture");
	else if (!is_real_core(probe->arch))
		error_set(error,
			  "instructions do not take the time that they take on a real CPU; this "
			  "seems to be an emulator");
	else if (cpus_read(SYSFS_DEFAULT, "possible", &probe->cpus, error)) {
		outbox_fact(&context->outbox, "cpufreq_kind", "measured");
		return probe;
	}
	close_source(probe);
	return NULL;
}

static bool move_to(uint32_t cpu)
{
	cpu_set_t only[TRACE_MAX_CPUS / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(only), only);
	return !sched_setaffinity(0, sizeof(only), only);
}

static uint64_t poll_source(void *state, struct meter_context *context)
{
	struct probe *probe = state;
	uint64_t now = clock_now_ns();

	vector_for_each (cpu, &probe->cpus) {
		if (!cpu_activity_take(context->activity, *cpu) || !move_to(*cpu))
			continue;

		double mhz = instructions_per_us(probe->arch->run_integer_chain);

		frequency_series_report(&probe->series, &context->outbox, *cpu, clock_now_ns(),
					(uint32_t)(mhz / MHZ_STEP + 0.5) * MHZ_STEP);
	}
	return now + CPUFREQ_POLL_INTERVAL_NS;
}

const struct cpufreq_source cpufreq_probe_source = { "probe", open_source, poll_source,
						     close_source };
