/* What `rec --mon` calls its series, and `rep --mon` looks for. A scope is a group's label. */
#pragma once

#define MON_METER "mon-"
#define MON_CORE_METER MON_METER "core"
#define MON_PID_METER MON_METER "pid"

#define MON_CYCLES "cycles"
#define MON_INSTRUCTIONS "instructions"
#define MON_MISSES "cache-misses"
#define MON_OCCUPANCY "llc_occupancy"
#define MON_LOCAL "mbm_local_bytes"
#define MON_REMOTE "mbm_remote_bytes"
#define MON_TOTAL "mbm_total_bytes"

/* With a CPU's number: how many of a group's threads last ran there. */
#define MON_THREADS_ON_CPU "threads_on_cpu"

/* Facts. */
#define MON_L3_SIZE "l3_bytes"
#define MON_NO_RESCTRL "mon_resctrl_missing"
#define MON_NO_COUNTERS "mon_counters_missing"
