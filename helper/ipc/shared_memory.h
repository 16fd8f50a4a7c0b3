/* Memory that the sampler makes, and that the worker maps too. */
#pragma once

#include "base/error.h"

/* If *fd is -1, makes a file in memory of that size and puts it there. Then maps it, and `extra`
 * bytes of address space after it. */
struct error *shared_memory_map(int *fd, size_t bytes, size_t extra, void **out);
