#include "archive/unpacked_part.h"

#include "archive/volume.h"

#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pcp/pmapi.h>
#include <sys/mman.h>

enum {
    /* Beside more than this, libpcp's needless blocks matter little. */
    MAX_UNPACKED_PART_BYTES = 64 << 20,
};

static const struct index_entry *last_entry(const struct index *index)
{
    return &index->entries.items[index->entries.count - 1];
}

bool unpacked_part_read_index(const char *archive, struct index *index)
{
    AUTO(free) char *path = xasprintf("%s.index", archive);
    AUTO(buffer_release) struct buffer file = { 0 };
    AUTO(error_free) struct error *err = file_read(AT_FDCWD, path, INDEX_MAX_BYTES, &file);
    if (!err && index_parse(cursor_over(file.data, file.size), index) &&
        volume_is_packed(archive, index->entries.items[0].volume)) {
        AUTO(free) char *unlisted = volume_find(archive, last_entry(index)->volume + 1);
        if (!unlisted)
            return true;
    }
    index_release(index);
    return false;
}

/* Records stand alone, so those of several volumes can follow the first one's label. */
static bool read_between(const char *archive, uint32_t label_bytes, struct index_entry first,
                         struct index_entry end, struct buffer *out)
{
    bool whole = volume_read(archive, first.volume, 0, label_bytes, MAX_UNPACKED_PART_BYTES, out);
    for (uint32_t volume = first.volume; whole && volume <= end.volume; volume++)
        whole = volume_read(archive, volume, volume == first.volume ? first.offset : label_bytes,
                            volume == end.volume ? end.offset : UINT64_MAX, MAX_UNPACKED_PART_BYTES,
                            out);
    return whole;
}

/* libpcp finds an archive's files by their names, and needs those no more once they are open. */
static int open_with_metadata(const char *archive, uint32_t volume, const struct buffer *bytes)
{
    AUTO(free) char *found = volume_find_part(archive, "meta");
    AUTO(free) char *metadata = found ? realpath(found, NULL) : NULL;
    AUTO(close) int fd = memfd_create("part", MFD_CLOEXEC);
    AUTO(free) char *directory = xasprintf("%s/pmflamegraph-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    if (!metadata || fd < 0 || !file_write_all(fd, bytes->data, bytes->size) || !mkdtemp(directory))
        return -1;
    AUTO(free) char *records = xasprintf("/proc/self/fd/%d", fd);
    AUTO(free) char *name = xasprintf("%s/part", directory);
    AUTO(free)
    char *metadata_link = xasprintf("%s.meta%s", name, found + volume_plain_length(found));
    AUTO(free) char *records_link = xasprintf("%s.%" PRIu32, name, volume);
    bool linked = symlink(metadata, metadata_link) == 0 && symlink(records, records_link) == 0;
    int context = linked ? pmNewContext(PM_CONTEXT_ARCHIVE, name) : -1;
    unlink(metadata_link);
    unlink(records_link);
    rmdir(directory);
    return context;
}

bool unpacked_part_open(const char *archive, const struct index *index, uint64_t from_ns,
                        uint64_t until_ns, struct unpacked_part *out)
{
    struct index_entry first = { 0, index->label_bytes, index->entries.items[0].volume };
    struct index_entry end = { UINT64_MAX, UINT64_MAX, last_entry(index)->volume };
    ARRAY_EACH (entry, &index->entries) {
        /* libpcp opens no archive without a record, so the two must have one between them. */
        if (entry->time_ns < from_ns && entry < last_entry(index))
            first = *entry;
        if (entry->time_ns > until_ns && entry->offset > index->label_bytes &&
            (entry->volume > first.volume || entry->offset > first.offset)) {
            end = *entry;
            break;
        }
    }
    AUTO(buffer_release) struct buffer bytes = { 0 };
    if (!read_between(archive, index->label_bytes, first, end, &bytes))
        return false;
    *out = (struct unpacked_part){ open_with_metadata(archive, first.volume, &bytes),
                                   first.time_ns ? first.time_ns + 1 : 0,
                                   end.time_ns == UINT64_MAX ? UINT64_MAX : end.time_ns - 1 };
    return out->context >= 0;
}
