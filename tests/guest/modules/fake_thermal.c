/* A thermal zone whose temperature is a module parameter. */
#include <linux/module.h>
#include <linux/thermal.h>

static int millicelsius = 45000;
module_param(millicelsius, int, 0644);
MODULE_PARM_DESC(millicelsius, "The zone's temperature");

static int fake_get_temp(struct thermal_zone_device *zone, int *temperature)
{
	*temperature = READ_ONCE(millicelsius);
	return 0;
}

static struct thermal_zone_device_ops operations = { .get_temp = fake_get_temp };
static struct thermal_zone_device *cpu_zone;

static int __init fake_thermal_init(void)
{
	int error;

	cpu_zone = thermal_zone_device_register("cpu-thermal", 0, 0, NULL, &operations, NULL, 0, 0);
	if (IS_ERR(cpu_zone))
		return (int)PTR_ERR(cpu_zone);
	error = thermal_zone_device_enable(cpu_zone);
	if (error)
		thermal_zone_device_unregister(cpu_zone);
	return error;
}
module_init(fake_thermal_init);

static void __exit fake_thermal_exit(void)
{
	thermal_zone_device_unregister(cpu_zone);
}
module_exit(fake_thermal_exit);

MODULE_DESCRIPTION("A thermal zone for test guests");
MODULE_LICENSE("Dual MIT/GPL");
