#pragma once

#include "common/buffer.h"

/* Replaces `packed` by `plain` in the gzip format. */
bool gzip_pack(const byte_buffer *plain, byte_buffer *packed, struct error *error);
