#include "record/meters/clock_probe.h"

#include <sched.h>
#include <sys/param.h>

#include "common/clock.h"
#include "format/trace.h"
#include "record/stacks/arch.h"

#define ROUNDS 200
#define TRIES 3
#define MHZ_STEP 10

/* On real cores a floating-point addition takes 2 to 8 cycles. Emulators take 1, or dozens. */
#define FEWEST_FLOAT_CYCLES 1.5
#define MOST_FLOAT_CYCLES 9.0
#define EMULATOR_CHECKS 5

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

bool clock_probe_works(struct error *error)
{
	const struct arch *arch = arch_native();

	if (!arch || !arch->run_integer_chain || !arch->run_float_chain)
		return error_set(error, "this build has no probe for this architecture");
	return is_real_core(arch) ||
	       error_set(error,
			 "instructions do not take the time that they take on a real CPU; this "
			 "seems to be an emulator");
}

bool clock_probe_move_to(uint32_t cpu)
{
	cpu_set_t only[TRACE_MAX_CPUS / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(only), only);
	return !sched_setaffinity(0, sizeof(only), only);
}

uint32_t clock_probe_mhz(void)
{
	double mhz = instructions_per_us(arch_native()->run_integer_chain);

	return (uint32_t)(mhz / MHZ_STEP + 0.5) * MHZ_STEP;
}
