#include "lines/unpack.h"

#include "base/memory.h"

#include <archive.h>
#include <errno.h>

enum {
    BLOCK_BYTES = 64 << 10
};

static struct error *failure_of(struct archive *archive)
{
    int number = archive_errno(archive);
    if (number == EISDIR || number == EIO || number == EBADF) {
        errno = number;
        return error_errno("cannot read");
    }
    return error_new(ERROR_MALFORMED,
                     "the compressed data is damaged or cut short (%s): copy it again",
                     archive_error_string(archive) ?: "no reason given");
}

static struct error *open_archive(struct byte_stream *bytes)
{
    struct archive *archive = bytes->state = archive_read_new();
    if (!archive)
        out_of_memory();
    /* Not all filters: some run other programs, and one would take text for uuencoded. */
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    struct archive_entry *entry;
    if (archive_read_open_fd(archive, bytes->fd, BLOCK_BYTES) < 0 ||
        archive_read_next_header(archive, &entry) < 0)
        return failure_of(archive);
    return NULL;
}

static struct error *read_unpacked(struct byte_stream *bytes, char *out, size_t size, size_t *got)
{
    if (!bytes->state)
        TRY(open_archive(bytes));
    la_ssize_t count = archive_format(bytes->state) == ARCHIVE_FORMAT_EMPTY
                           ? 0
                           : archive_read_data(bytes->state, out, size);
    if (count < 0)
        return failure_of(bytes->state);
    *got = count;
    return NULL;
}

static void release(struct byte_stream *bytes)
{
    archive_read_free(bytes->state);
}

struct byte_stream unpack_stream(int fd)
{
    return (struct byte_stream){ .fd = fd, .read = read_unpacked, .release = release };
}

bool unpack_is_compressed(const struct byte_stream *bytes)
{
    return bytes->state && archive_filter_count(bytes->state) > 1;
}
