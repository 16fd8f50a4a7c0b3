#include "base/draft.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/stat.h>

struct error *draft_open(struct draft *draft, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    char *real_path = exists ? realpath(path, NULL) : NULL;
    *draft = (struct draft){ .path = real_path ? real_path : xstrdup(path) };
    if (exists && !S_ISREG(old.st_mode)) {
        draft->file = fopen(path, "we");
        return draft->file ? NULL : error_errno("cannot write %s", path);
    }

    int folder_length = text_basename(draft->path) - draft->path;
    AUTO(free)
    char *temporary = xasprintf("%.*s.draft-%d-%" PRIx64, folder_length, draft->path, getpid(),
                                clock_monotonic_ns());
    draft->file = fopen(temporary, "wxe");
    if (!draft->file)
        return error_errno("cannot write %s", path);
    draft->temporary_path = take(&temporary);
    if (exists && fchmod(fileno(draft->file), old.st_mode & 0777) < 0)
        return error_errno("cannot write %s", path);
    return NULL;
}

struct error *draft_commit(struct draft *draft)
{
    if (fflush(draft->file) != 0 || ferror(draft->file) || fclose(take(&draft->file)) != 0 ||
        (draft->temporary_path && rename(draft->temporary_path, draft->path) < 0))
        return error_errno("cannot write %s", draft->path);
    free(take(&draft->temporary_path));
    return NULL;
}

void draft_release(struct draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    if (draft->temporary_path)
        unlink(draft->temporary_path);
    free(draft->temporary_path);
    free(draft->path);
    *draft = (struct draft){ 0 };
}
