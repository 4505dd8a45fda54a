/*
 * A cpufreq driver with no hardware behind it, and one policy for each CPU.
 *
 * The kernel's own cpufreq core supplies the sysfs files, governors, statistics and tracepoint.
 */
#include <linux/cpufreq.h>
#include <linux/delay.h>
#include <linux/module.h>

#define SLOWEST_KHZ 800000
#define FASTEST_KHZ 5400000

static bool setpolicy;
module_param(setpolicy, bool, 0444);
MODULE_PARM_DESC(setpolicy, "Choose the clock in the driver and never fire the tracepoint");

static unsigned int get_delay_ms;
module_param(get_delay_ms, uint, 0644);
MODULE_PARM_DESC(get_delay_ms, "Time that reading the clock takes");

static bool reads_zero;
module_param(reads_zero, bool, 0644);
MODULE_PARM_DESC(reads_zero, "Do not know the clock");

static int absent_cpu = -1;
module_param(absent_cpu, int, 0444);
MODULE_PARM_DESC(absent_cpu, "A CPU that gets no policy");

static struct cpufreq_frequency_table frequencies[] = {
	{ .frequency = SLOWEST_KHZ },       { .frequency = 1400000 }, { .frequency = 2000000 },
	{ .frequency = 2600000 },           { .frequency = 3400000 }, { .frequency = FASTEST_KHZ },
	{ .frequency = CPUFREQ_TABLE_END },
};

static DEFINE_PER_CPU(unsigned int, current_khz);

static int fake_init_policy(struct cpufreq_policy *policy)
{
	if (policy->cpu == absent_cpu)
		return -ENODEV;
	per_cpu(current_khz, policy->cpu) = SLOWEST_KHZ;
	policy->cpuinfo.transition_latency = 10 * NSEC_PER_USEC;
	policy->dvfs_possible_from_any_cpu = true;
	policy->min = policy->cpuinfo.min_freq = SLOWEST_KHZ;
	policy->max = policy->cpuinfo.max_freq = FASTEST_KHZ;
	if (setpolicy)
		policy->policy = CPUFREQ_POLICY_POWERSAVE;
	else
		policy->freq_table = frequencies;
	return 0;
}

static unsigned int fake_get(unsigned int cpu)
{
	/* Spins, because reading scaling_cur_freq on x86 gets here with interrupts off. */
	mdelay(get_delay_ms);
	return reads_zero ? 0 : per_cpu(current_khz, cpu);
}

static int fake_target_index(struct cpufreq_policy *policy, unsigned int index)
{
	per_cpu(current_khz, policy->cpu) = frequencies[index].frequency;
	return 0;
}

static int fake_verify_limits(struct cpufreq_policy_data *policy)
{
	cpufreq_verify_within_cpu_limits(policy);
	return 0;
}

static int fake_set_policy(struct cpufreq_policy *policy)
{
	bool fastest = policy->policy == CPUFREQ_POLICY_PERFORMANCE;

	per_cpu(current_khz, policy->cpu) = fastest ? policy->max : policy->min;
	return 0;
}

static struct cpufreq_driver table_driver = {
	.name = "fake_table",
	.init = fake_init_policy,
	.verify = cpufreq_generic_frequency_table_verify,
	.target_index = fake_target_index,
	.get = fake_get,
	.attr = cpufreq_generic_attr,
};

static struct cpufreq_driver setpolicy_driver = {
	.name = "fake_setpolicy",
	.init = fake_init_policy,
	.verify = fake_verify_limits,
	.setpolicy = fake_set_policy,
	.get = fake_get,
};

static struct cpufreq_driver *chosen_driver(void)
{
	return setpolicy ? &setpolicy_driver : &table_driver;
}

static int __init fake_cpufreq_init(void)
{
	return cpufreq_register_driver(chosen_driver());
}
module_init(fake_cpufreq_init);

static void __exit fake_cpufreq_exit(void)
{
	cpufreq_unregister_driver(chosen_driver());
}
module_exit(fake_cpufreq_exit);

MODULE_DESCRIPTION("A cpufreq driver for test guests");
MODULE_LICENSE("Dual MIT/GPL");
