#include "store/upload_marker.h"

#include "base/json.h"

#include <sys/mman.h>

enum {
    UPLOAD_MARKER_VERSION = 1,
    MAX_UPLOAD_MARKER_BYTES = 8192,
};

void upload_marker_release(struct upload_marker *upload_marker)
{
    free(upload_marker->bucket_url);
    free(upload_marker->region);
    free(upload_marker->key);
    *upload_marker = (struct upload_marker){ 0 };
}

struct error *upload_marker_write(const struct store *store, const char *id,
                                  const struct upload_marker *upload_marker)
{
    AUTO(json_decref)
    json_t *object = json_pack("{si ss* ss* ss*}", "version", UPLOAD_MARKER_VERSION, "bucket_url",
                               upload_marker->bucket_url, "region", upload_marker->region, "key",
                               upload_marker->key);
    AUTO(close) int fd = memfd_create("ticket", MFD_CLOEXEC);
    if (fd < 0 || json_dumpfd(object, fd, 0) < 0)
        return error_errno("cannot make a file in memory");
    return store_replace(store, id, STORE_UPLOAD_MARKER, fd);
}

bool upload_marker_read(const struct store *store, const char *id,
                        struct upload_marker *upload_marker)
{
    AUTO(close) int fd = -1;
    AUTO(error_free) struct error *err = store_open(store, id, STORE_UPLOAD_MARKER, &fd);
    if (err)
        return false;
    char json[MAX_UPLOAD_MARKER_BYTES];
    ssize_t size = read(fd, json, sizeof(json));
    AUTO(json_decref) json_t *object = size > 0 ? json_loadb(json, size, 0, NULL) : NULL;
    const char *bucket_url, *region, *key;
    if (json_unpack(object, "{ss ss ss}", "bucket_url", &bucket_url, "region", &region, "key",
                    &key) == 0)
        *upload_marker =
            (struct upload_marker){ xstrdup(bucket_url), xstrdup(region), xstrdup(key) };
    return true;
}
