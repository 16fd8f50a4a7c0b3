/* A library to preload. It moves the program's code to anonymous memory at the same address, as
 * loaders of huge pages do. MOVE=all takes all of it, and MOVE=most leaves a page at each end. */
#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int move_first_object(struct dl_phdr_info *object, size_t size, void *margin_pages)
{
    uintptr_t page = sysconf(_SC_PAGESIZE), margin = (uintptr_t)margin_pages * page;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        char *from = (char *)(start & -page) + margin;
        size = (char *)((start + segment->p_filesz + page - 1) & -page) - margin - from;
        void *kept = memcpy(malloc(size), from, size);
        if (mmap(from, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                 0) != from)
            abort();
        memcpy(from, kept, size);
        __builtin___clear_cache(from, from + size);
        if (mprotect(from, size, PROT_READ | PROT_EXEC) < 0)
            abort();
        free(kept);
    }
    return 1;
}

__attribute__((constructor)) static void move_code(void)
{
    const char *how = getenv("MOVE");
    if (how)
        dl_iterate_phdr(move_first_object, (void *)(uintptr_t)(strcmp(how, "most") == 0));
}
