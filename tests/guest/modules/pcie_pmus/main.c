/* Stand-ins for the PCIe PMUs of HiSilicon and Intel servers. */
#include <linux/module.h>

#include "rate_pmu.h"
#include "vendors.h"

static bool hisilicon = true;
module_param(hisilicon, bool, 0444);
MODULE_PARM_DESC(hisilicon, "Register the hisi_pcie PMUs");

static bool intel = true;
module_param(intel, bool, 0444);
MODULE_PARM_DESC(intel, "Register the uncore_iio PMUs");

static int __init fake_pcie_pmus_init(void)
{
	int error = hisilicon ? hisilicon_register() : 0;

	if (!error && intel)
		error = intel_register();
	if (error)
		rate_pmu_destroy_all();
	return error;
}
module_init(fake_pcie_pmus_init);

static void __exit fake_pcie_pmus_exit(void)
{
	rate_pmu_destroy_all();
}
module_exit(fake_pcie_pmus_exit);

MODULE_DESCRIPTION("PCIe PMUs for test guests");
MODULE_LICENSE("Dual MIT/GPL");
