/* Each function registers one vendor's PMUs; rate_pmu_destroy_all() removes them. */
#ifndef VENDORS_H
#define VENDORS_H

int hisilicon_register(void);
int intel_register(void);

#endif
