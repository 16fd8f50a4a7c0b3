/* Preloaded into `java`, it draws out the moment in which the constructors of libjvm.so have filled
 * in only the start of the table that describes the JVM. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

enum {
    FILLED_ENTRIES = 50,
    SPIN_MS = 300,
};

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
void *dlopen(const char *path, int flags)
{
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    void *library = real(path, flags);
    if (!library || !path || !strstr(path, "libjvm.so"))
        return library;
    char *table = *(char **)dlsym(library, "gHotSpotVMStructs");
    uint64_t stride = *(uint64_t *)dlsym(library, "gHotSpotVMStructEntryArrayStride");
    char *volatile *type_name = (char **)(table + FILLED_ENTRIES * stride);
    char *name = *type_name;
    *type_name = NULL;
    for (clock_t end = clock() + SPIN_MS * CLOCKS_PER_SEC / 1000; clock() < end;)
        continue;
    *type_name = name;
    return library;
}
