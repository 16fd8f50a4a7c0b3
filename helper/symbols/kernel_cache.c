#include "symbols/kernel_cache.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define TABLE_FILE "kernel-functions"
#define TABLE_MAGIC "pmfgks1"

/* The functions follow, and then their names. */
struct header {
    char magic[sizeof(TABLE_MAGIC)];
    uint64_t kernel; /* which boot, with which modules */
    uint64_t count;
};

static bool identify_kernel(int proc, const struct kallsyms *kallsyms, uint64_t *out)
{
    char boot[64];
    if (!file_read_text(proc, "sys/kernel/random/boot_id", boot, sizeof(boot)))
        return false;
    *out = XXH64(boot, strlen(boot), 0);
    ARRAY_EACH (module, &kallsyms->modules)
        *out = XXH64(module, sizeof(*module), *out);
    return true;
}

/* The table gives away where the kernel lies in memory. */
static int open_private_directory(const char *path)
{
    mkdir(path, 0700);
    AUTO(close) int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (dir < 0 || fstat(dir, &status) < 0 || status.st_uid != geteuid() || (status.st_mode & 022))
        return -1;
    return take_fd(&dir);
}

static int open_current(int dir, const struct header *wanted)
{
    AUTO(close) int fd = openat(dir, TABLE_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct header found;
    if (fd < 0 || pread(fd, &found, sizeof(found), 0) != sizeof(found) ||
        memcmp(&found, wanted, offsetof(struct header, count)) != 0)
        return -1;
    return take_fd(&fd);
}

static void store(int dir, struct header header, const struct kallsyms *kallsyms)
{
    AUTO(free) char *draft = xasprintf("%s.%d", TABLE_FILE, getpid());
    AUTO(close) int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    header.count = kallsyms->functions.count;
    if (!file_write_all(fd, &header, sizeof(header)) ||
        !file_write_all(fd, kallsyms->functions.items,
                        header.count * sizeof(struct kernel_function)) ||
        !file_write_all(fd, kallsyms->names.data, kallsyms->names.size) ||
        renameat(dir, draft, dir, TABLE_FILE) < 0)
        unlinkat(dir, draft, 0);
}

int kernel_cache_open(const char *proc_path, const char *dir_path)
{
    AUTO(close) int proc = open(proc_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(close) int dir = open_private_directory(dir_path);
    if (proc < 0 || dir < 0)
        return -1;
    AUTO(kallsyms_release)
    struct kallsyms kallsyms = kallsyms_open(openat(proc, "kallsyms", O_RDONLY | O_CLOEXEC),
                                             openat(proc, "modules", O_RDONLY | O_CLOEXEC));
    struct header header = { .magic = TABLE_MAGIC };
    if (!identify_kernel(proc, &kallsyms, &header.kernel))
        return -1;
    int fd = open_current(dir, &header);
    if (fd >= 0)
        return fd;
    kallsyms_read_for(&kallsyms, 0);
    if (kallsyms.names.size)
        store(dir, header, &kallsyms);
    return open_current(dir, &header);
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
