#include "collector/debuginfod_cache.h"

#include "base/file.h"
#include "os/ownership.h"
#include "os/users.h"

#include <fcntl.h>

struct error *debuginfod_cache_prepare(const char *path, const char *user)
{
    struct identity who;
    bool is_new = false;
    AUTO(close) int dir = -1;
    TRY(identity_unprivileged(user, &who));
    TRY(ownership_open_directory(path, 0700, &dir, &is_new));
    return is_new && fchownat(dir, "", who.uid, who.gid, AT_EMPTY_PATH) < 0
               ? error_errno("cannot hand over %s", path)
               : NULL;
}
