#pragma once

#define CGROUP_MAX_EVENTS 32
#define CGROUP_MAX_DEPTH 32
