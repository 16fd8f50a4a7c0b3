#include "fuzz/harness/fuzz.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>

struct fuzz_target *fuzz_targets;
const struct fuzz_target *fuzz_chosen;

void fuzz_choose(const char *name)
{
    for (fuzz_chosen = fuzz_targets; fuzz_chosen; fuzz_chosen = fuzz_chosen->next)
        if (name && text_equal(fuzz_chosen->name, name))
            return;
    fprintf(stderr, "there is no fuzz target '%s': `fuzz-cases list` names them\n", name ?: "");
    exit(2);
}

static int lowest_free_descriptor(void)
{
    AUTO(close) int fd = dup(STDERR_FILENO);
    return fd;
}

bool fuzz_run(const void *data, size_t size)
{
    /* The first run may open some for good. */
    static int first_free;
    bool reached = fuzz_chosen->run(cursor_over(data, size));
    int now_free = lowest_free_descriptor();
    first_free = first_free ?: now_free;
    HOLDS(now_free < first_free + 8);
    return reached;
}

void fuzz_write(const char *name, struct cursor contents)
{
    size_t size = cursor_left(&contents);
    AUTO(close) int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    HOLDS(fd >= 0 && file_write_all(fd, cursor_bytes(&contents, size), size));
}

void fuzz_seed(const void *data, size_t size)
{
    static unsigned count;
    AUTO(free) char *path = xasprintf("seeds/made-%d-%u", getpid(), ++count);
    fuzz_write(path, cursor_over(data, size));
}

void fuzz_seed_text(const char *text)
{
    fuzz_seed(text, strlen(text));
}

void fuzz_fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, what);
    abort();
}

bool fuzz_refused(struct error *err)
{
    if (!err)
        return false;
    HOLDS(err->kind < ERROR_KIND_COUNT && *err->message);
    error_free(err);
    return true;
}

char *fuzz_text(struct cursor input)
{
    size_t size = cursor_left(&input);
    return xstrndup(size ? cursor_bytes(&input, size) : "", size);
}

struct fuzz_file fuzz_file_of(struct cursor contents)
{
    struct fuzz_file file = { .fd = memfd_create("fuzz", MFD_CLOEXEC) };
    size_t size = cursor_left(&contents);
    HOLDS(file.fd >= 0);
    HOLDS(!size || pwrite(file.fd, cursor_bytes(&contents, size), size, 0) == (ssize_t)size);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_file_release(struct fuzz_file *file)
{
    close_at_scope_end(&file->fd);
}
