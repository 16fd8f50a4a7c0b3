#include "store/upload_marker.h"

#include "base/json.h"

#include <sys/mman.h>

enum {
    TICKET_VERSION = 1,
    MAX_TICKET_BYTES = 8192,
};

void ticket_release(struct ticket *ticket)
{
    free(ticket->bucket_url);
    free(ticket->region);
    free(ticket->key);
    *ticket = (struct ticket){ 0 };
}

struct error *ticket_write(const struct store *store, const char *id, const struct ticket *ticket)
{
    AUTO(json_decref)
    json_t *object = json_pack("{si ss* ss* ss*}", "version", TICKET_VERSION, "bucket_url",
                               ticket->bucket_url, "region", ticket->region, "key", ticket->key);
    AUTO(close) int fd = memfd_create("ticket", MFD_CLOEXEC);
    if (fd < 0 || json_dumpfd(object, fd, 0) < 0)
        return error_errno("cannot make a file in memory");
    return store_replace(store, id, STORE_TICKET, fd);
}

bool ticket_read(const struct store *store, const char *id, struct ticket *ticket)
{
    AUTO(close) int fd = -1;
    AUTO(error_free) struct error *err = store_open(store, id, STORE_TICKET, &fd);
    if (err)
        return false;
    char json[MAX_TICKET_BYTES];
    ssize_t size = read(fd, json, sizeof(json));
    AUTO(json_decref) json_t *object = size > 0 ? json_loadb(json, size, 0, NULL) : NULL;
    const char *bucket_url, *region, *key;
    if (json_unpack(object, "{ss ss ss}", "bucket_url", &bucket_url, "region", &region, "key",
                    &key) == 0)
        *ticket = (struct ticket){ xstrdup(bucket_url), xstrdup(region), xstrdup(key) };
    return true;
}
