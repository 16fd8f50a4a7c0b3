/* The files of [s3] that the agent's user may not be able to read. */
#pragma once

#include "base/error.h"
#include "monitor/protocol.h"

/* Gives a copy in memory. ERROR_BUSY if its file system does not answer. */
struct error *configured_file_read(unsigned which, const char *path, int *fd);

/* Likewise for a file that holds one secret, however it was saved. */
struct error *configured_file_line(unsigned which, const char *path, char *out, size_t size);
