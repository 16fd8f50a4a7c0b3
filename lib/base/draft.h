/* A file that appears under its name whole, or not at all. */
#pragma once

#include "base/error.h"

struct draft {
    FILE *file; /* where the caller writes */
    char *path, *temporary_path;
};

/* A device or a pipe at `path` is written in place. A symbolic link is followed, and a file that is
 * replaced keeps its mode. */
struct error *draft_open(struct draft *draft, const char *path);

/* Reports any failed write, and gives the file its name. */
struct error *draft_commit(struct draft *draft);

/* Removes a draft that was not committed. All zeros is accepted. */
void draft_release(struct draft *draft);
DEFINE_AUTO_VALUE(draft_release, struct draft)
