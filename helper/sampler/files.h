/* The files that targets have mapped. Each is pinned when its mapping is seen, so that it can be
 * read after it is deleted or its process has gone, and opened only if the worker needs it. */
#pragma once

#include "base/map.h"
#include "sampler/root.h"
#include "targets/maps.h"

struct files {
    struct map by_id, by_inode;
    uint32_t last_id;
    struct root *own_root;
    bool short_of_descriptors;
    char *unanswered; /* the path of a file whose file system did not answer, until it is noted */
};

/* Who mapped a file, and when. */
struct mapper {
    pid_t tid;
    struct root *root; /* may be NULL or out of date */
    struct identity user;
    uint64_t wall_ns;
};

void files_init(struct files *files);
void files_release(struct files *files);

/* The id of the very file that was mapped, or 0 if that cannot be had. A file of the same name is
 * never taken for it. */
uint32_t files_add(struct files *files, const struct mapper *mapper,
                   const struct mapped_range *range);

/* Forgets a file, unless files_add() has returned it more often than the worker has heard. */
void files_forget(struct files *files, uint32_t id, uint64_t times_heard);

/* Whether the kernel has shown that offset of the file to be mapped as code. */
bool files_has_code_at(const struct files *files, uint32_t id, uint64_t offset);

/* These return a descriptor, or -1 with errno set. */
int files_open(struct files *files, uint32_t id);

/* An ELF file in the root of the process that first mapped `id`, opened with its rights. */
int files_open_debug_in_target(const struct files *files, uint32_t id, const char *path);

/* An ELF file below one of `dirs`, which has ':' between them. */
int files_open_debug_on_host(const struct files *files, const char *dirs, const char *path);
