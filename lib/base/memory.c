#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_HEAP_BYTES = 16 << 20
};

void out_of_memory(void)
{
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(EXIT_NO_MEMORY);
}

static void *checked(void *allocation)
{
    if (!allocation)
        out_of_memory();
    return allocation;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void string_replace(char **slot, const char *text)
{
    char *copy = text ? xstrdup(text) : NULL;
    free(*slot);
    *slot = copy;
}

void memory_expect_large_tables(void)
{
    /* So that the room comes from the heap, and stays in it when it is freed. */
    mallopt(M_MMAP_THRESHOLD, 2 * HUGE_HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_BYTES);
    void *room;
    if (posix_memalign(&room, HUGE_PAGE_BYTES, HUGE_HEAP_BYTES) != 0)
        return;
    madvise(room, HUGE_HEAP_BYTES, MADV_HUGEPAGE);
    free(room);
}
