#include "ipc/shared_memory.h"

#include <sys/mman.h>

struct error *shared_memory_map(int *fd, size_t bytes, size_t extra, void **out)
{
    if (*fd < 0 && ((*fd = memfd_create("samples", MFD_CLOEXEC)) < 0 || ftruncate(*fd, bytes) < 0))
        return error_errno("cannot make a file of %zu MB in memory for samples (see ulimit -f)",
                           bytes >> 20);
    void *memory = mmap(NULL, bytes + extra, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (memory == MAP_FAILED)
        return error_errno("cannot reserve %zu MB of address space for samples (see ulimit -v)",
                           (bytes + extra) >> 20);
    *out = memory;
    return NULL;
}
