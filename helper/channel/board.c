#include "channel/board.h"

#include <sys/mman.h>

struct error *board_new(size_t cpu_count, struct board **out)
{
    void *memory = mmap(NULL, sizeof(struct board) + cpu_count * sizeof(struct mailbox),
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return error_errno("cannot map memory to share with the worker");
    *out = memory;
    return NULL;
}
