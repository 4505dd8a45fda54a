#pragma once

#define RECREP_VERSION "0.1.0"
