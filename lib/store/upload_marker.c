#include "store/upload_marker.h"

#include "base/json.h"
#include "base/memory.h"

enum {
    UPLOAD_MARKER_VERSION = 1,
    MAX_UPLOAD_MARKER_BYTES = 8192,
};

void upload_marker_release(struct upload_marker *marker)
{
    free(marker->bucket_url);
    free(marker->region);
    free(marker->key);
    *marker = (struct upload_marker){ 0 };
}

struct error *upload_marker_write(const struct upload_marker *marker, int fd)
{
    AUTO(json_decref)
    json_t *object = json_pack("{si ss* ss* ss*}", "version", UPLOAD_MARKER_VERSION, "bucket_url",
                               marker->bucket_url, "region", marker->region, "key", marker->key);
    return json_dumpfd(object, fd, 0) < 0 ? error_errno("cannot write the upload marker") : NULL;
}

void upload_marker_read(int fd, struct upload_marker *marker)
{
    char json[MAX_UPLOAD_MARKER_BYTES];
    ssize_t size = read(fd, json, sizeof(json));
    AUTO(json_decref) json_t *object = size > 0 ? json_loadb(json, size, 0, NULL) : NULL;
    const char *bucket_url, *region, *key;
    if (json_unpack(object, "{ss ss ss}", "bucket_url", &bucket_url, "region", &region, "key",
                    &key) == 0)
        *marker = (struct upload_marker){ xstrdup(bucket_url), xstrdup(region), xstrdup(key) };
}
