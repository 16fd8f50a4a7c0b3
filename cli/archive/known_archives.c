#include "archive/known_archives.h"

#include "archive/unpacked_part.h"
#include "archive/volume.h"
#include "common/shared_cache.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/param.h>

#define GROWING_NS (15 * NS_PER_MINUTE)

struct facts {
    uint64_t start_ns, end_ns, end_doubt_ns;
    bool has_records;
    uint64_t size, learned_ns;
    char host[PM_LOG_MAXHOSTLEN + 1];
};

/* The key has the label of its index, with pmlogger's pid and start. The size is that of the index
 * and the last volume. */
static bool identify(const char *name, struct buffer *key, uint64_t *size)
{
    AUTO(free) char *path = xasprintf("%s.index", name);
    AUTO(buffer_release) struct buffer file = { 0 };
    AUTO(index_release) struct index index = { 0 };
    AUTO(error_free) struct error *err = file_read(AT_FDCWD, path, INDEX_MAX_BYTES, &file);
    if (err || !index_parse(cursor_over(file.data, file.size), &index))
        return false;
    buffer_add_string(key, path);
    buffer_add(key, file.data, MIN(index.label_bytes, file.size));
    AUTO(free) char *last = volume_find(name, index.entries.items[index.entries.count - 1].volume);
    struct stat status;
    if (!last || stat(last, &status) < 0)
        return false;
    *size = file.size + status.st_size;
    return true;
}

/* One that has grown since is taken to go on until some time that is not known. */
static bool recall(const struct buffer *key, uint64_t size, struct archive *archive)
{
    AUTO(buffer_release) struct buffer value = { 0 };
    if (!shared_cache_get(key, &value))
        return false;
    const struct facts *facts = (const struct facts *)value.data;
    bool has_grown = facts->size != size;
    if (has_grown && (!facts->has_records || clock_monotonic_ns() - facts->learned_ns > GROWING_NS))
        return false;
    archive->host = xstrdup(facts->host);
    archive->start_ns = facts->start_ns;
    archive->end_ns = facts->end_ns;
    archive->end_doubt_ns = has_grown ? 365 * NS_PER_DAY : facts->end_doubt_ns;
    archive->has_records = facts->has_records;
    return true;
}

struct error *known_archives_open(const char *name, struct archive *out)
{
    AUTO(buffer_release) struct buffer key = { 0 };
    uint64_t size;
    if (!identify(name, &key, &size))
        return archive_open(name, out);
    *out = (struct archive){ 0 };
    if (recall(&key, size, out)) {
        out->name = xstrdup(name);
        unpacked_part_read_index(name, &out->index);
        return NULL;
    }
    TRY(archive_open(name, out));
    struct facts facts = {
        out->start_ns,        out->end_ns, out->end_doubt_ns, out->has_records, size,
        clock_monotonic_ns(), ""
    };
    snprintf(facts.host, sizeof(facts.host), "%s", out->host);
    shared_cache_put(&key, &(struct buffer){ (char *)&facts, sizeof(facts), 0 });
    return NULL;
}
