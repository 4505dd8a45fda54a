/* Spins in its own code whenever its parameter is written. It is built under two names. */
#include <linux/module.h>

static int spin(const char *text, const struct kernel_param *parameter)
{
	unsigned int milliseconds;
	int error = kstrtouint(text, 0, &milliseconds);

	if (error)
		return error;
	for (unsigned long end = jiffies + msecs_to_jiffies(milliseconds);
	     time_before(jiffies, end);)
		barrier();
	return 0;
}

static const struct kernel_param_ops operations = { .set = spin };
module_param_cb(spin_ms, &operations, NULL, 0200);

MODULE_DESCRIPTION("Code to sample in test guests");
MODULE_LICENSE("Dual MIT/GPL");
