#include "symbols/kernel_cache.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define TABLE_MAGIC "pmfgks1"

/* The functions follow, and then their names. */
struct header {
    char magic[sizeof(TABLE_MAGIC)];
    uint64_t kernel; /* which boot, with which modules */
    uint64_t count;
};

int kernel_cache_renew(int kept, struct kallsyms *kallsyms, const char *boot)
{
    struct header found, header = { TABLE_MAGIC, .kernel = XXH64(boot, strlen(boot), 0) };
    ARRAY_EACH (module, &kallsyms->modules)
        header.kernel = XXH64(module, sizeof(*module), header.kernel);
    if (pread(kept, &found, sizeof(found), 0) == sizeof(found) &&
        memcmp(&found, &header, offsetof(struct header, count)) == 0)
        return kept;
    kallsyms_read_for(kallsyms, 0);
    header.count = kallsyms->functions.count;
    AUTO(close) int fd = kallsyms->names.size ? memfd_create("kernel-functions", MFD_CLOEXEC) : -1;
    bool written = fd >= 0 && file_write_all(fd, &header, sizeof(header)) &&
                   file_write_all(fd, kallsyms->functions.items,
                                  header.count * sizeof(struct kernel_function)) &&
                   file_write_all(fd, kallsyms->names.data, kallsyms->names.size);
    return written ? take_fd(&fd) : -1;
}

bool kernel_table_map(int fd, struct kernel_table *out)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size == 0)
        return false;
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    *out = (struct kernel_table){ .mapping = cursor_over(bytes, status.st_size) };
    struct cursor in = out->mapping;
    struct header header;
    cursor_copy(&in, &header, sizeof(header));
    out->items = (const void *)cursor_slice(&in, header.count, sizeof(*out->items)).data;
    out->count = header.count;
    out->names = cursor_slice(&in, cursor_left(&in), 1);
    if (in.overrun || memcmp(header.magic, TABLE_MAGIC, sizeof(header.magic)) != 0)
        kernel_table_unmap(out);
    return out->mapping.data != NULL;
}

void kernel_table_unmap(struct kernel_table *table)
{
    if (table->mapping.data)
        munmap((void *)table->mapping.data, table->mapping.size);
    *table = (struct kernel_table){ 0 };
}
