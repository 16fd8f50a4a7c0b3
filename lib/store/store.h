/* Where finished jobs are kept: a few files each, named by the job's id and a suffix. */
#pragma once

#include "base/memory.h"
#include "store/summary.h"
#include "store/upload_marker.h"

/* In the order of writing: the metadata vouches for the others. */
enum store_file {
    STORE_FOLDED,
    STORE_PPROF,
    STORE_SVG,
    STORE_METADATA,
    STORE_UPLOAD_MARKER, /* upload_marker.h; only in a spool, where it is written first */
    STORE_FILE_COUNT
};

/* The strings are borrowed. */
struct store {
    const struct store_type *type;
    const char *directory; /* absolute */
    const char *base_url;  /* under which a web server shows the files or bucket; may be NULL */
    gid_t group;           /* of that web server, which may read the SVGs; 0 for none */
};

/* Who may read a file besides its writer. Each is 0 for none. */
struct store_readers {
    uid_t user;
    gid_t group;
};

typedef void store_visitor(void *context, const char *name, uint64_t bytes);

struct store_type {
    const char *name;
    bool is_spool; /* the agent has each job uploaded from here */
    /* Makes the store if it is missing, and gives writers left by an earlier agent a moment. */
    struct error *(*prepare)(const struct store *store);
    /* Announces a writer for as long as this process lives. */
    void (*hold)(const struct store *store);
    /* Stores all of `source`, or nothing. Makes the store if it is missing. */
    struct error *(*put)(const struct store *store, const char *name, int source,
                         struct store_readers readers);
    struct error *(*open)(const struct store *store, const char *name, int *fd);
    /* Removes a file and whatever a put() that was killed left of it. It need not exist. */
    struct error *(*remove)(const struct store *store, const char *name);
    /* Visits each file, and each such remnant under the name that it was meant to get. */
    struct error *(*list)(const struct store *store, store_visitor *visit, void *context);
};

extern const struct store_type directory_store, s3_store;

/* An unknown name is an ERROR_USAGE that lists the choices. */
struct error *store_type_find(const char *name, const struct store_type **type);

/* Stores files[STORE_FOLDED] to files[STORE_SVG], unless `files` is NULL, and then the summary.
 * On failure none of the former remains, and the summary says that the job failed, and why. */
void store_publish(const struct store *store, const int *files, struct summary *summary);

const char *store_suffix(enum store_file file);

/* Before the name of a file that is being written. */
#define STORE_PARTIAL_PREFIX ".partial-"

/* Whether a file of that name is a job's. */
bool store_has_name(const char *name);

struct error *store_write_marker(const struct store *store, const char *id,
                                 const struct upload_marker *marker);

/* Returns whether the job has one. */
bool store_read_marker(const struct store *store, const char *id, struct upload_marker *marker);

struct error *store_open(const struct store *store, const char *id, enum store_file file, int *fd);
struct error *store_remove(const struct store *store, const char *id);

/* What the job's files take now. */
uint64_t store_measure(const struct store *store, const char *id);

/* Where the job's SVG is in the directory. The caller frees it. */
char *store_url(const struct store *store, const char *id);

typedef ARRAY(struct summary) summary_list;

/* Appends every job that has a file, oldest first. One whose files are damaged is listed as failed,
 * so that it is seen, and pruned in its turn. Files that are not ours are ignored. */
struct error *store_list(const struct store *store, summary_list *jobs);
