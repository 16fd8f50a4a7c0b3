#include "store/store.h"

#include "base/spell.h"
#include "base/text.h"

#include <sys/mman.h>
#include <sys/stat.h>

static const struct store_type *const store_types[] = { &directory_store, &s3_store };

static const char *const suffixes[STORE_FILE_COUNT] = {
    [STORE_FOLDED] = ".folded", [STORE_PPROF] = ".pb.gz",          [STORE_SVG] = ".svg",
    [STORE_METADATA] = ".json", [STORE_UPLOAD_MARKER] = ".upload",
};

struct file_name {
    char text[JOB_ID_BYTES + 16];
};

static struct file_name name_of(const char *id, enum store_file file)
{
    struct file_name name;
    snprintf(name.text, sizeof(name.text), "%s%s", id, suffixes[file]);
    return name;
}

const char *store_suffix(enum store_file file)
{
    return suffixes[file];
}

struct error *store_type_find(const char *name, const struct store_type **type)
{
    AUTO(buffer_release) struct buffer known = { 0 };
    for (size_t i = 0; i < COUNT_OF(store_types); i++) {
        *type = store_types[i];
        if (text_equal(name, (*type)->name))
            return NULL;
        buffer_printf(&known, "%s%s", i ? ", " : "", (*type)->name);
    }
    return error_new(ERROR_USAGE, "'%.40s' is not a type of store: give %s", name,
                     buffer_text(&known));
}

static uint64_t size_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? file.st_size : 0;
}

static struct error *put_file(const struct store *store, const struct summary *summary,
                              enum store_file file, int source)
{
    struct store_readers readers = { .group = file == STORE_SVG ? store->group : 0 };
    summary_owner_uid(summary, &readers.user);
    return store->type->put(store, name_of(summary->id, file).text, source, readers);
}

struct error *store_write_marker(const struct store *store, const char *id,
                                 const struct upload_marker *marker)
{
    AUTO(close) int fd = memfd_create("marker", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot make a file in memory");
    TRY(upload_marker_write(marker, fd));
    return store->type->put(store, name_of(id, STORE_UPLOAD_MARKER).text, fd,
                            (struct store_readers){ 0 });
}

bool store_read_marker(const struct store *store, const char *id, struct upload_marker *marker)
{
    AUTO(close) int fd = -1;
    AUTO(error_free) struct error *missing = store_open(store, id, STORE_UPLOAD_MARKER, &fd);
    if (!missing)
        upload_marker_read(fd, marker);
    return !missing;
}

static struct error *put_job(const struct store *store, const int *files, struct summary *summary)
{
    if (files && store->type->is_spool)
        TRY(store_write_marker(store, summary->id, &(struct upload_marker){ 0 }));
    for (enum store_file file = 0; files && file < STORE_METADATA; file++)
        TRY(put_file(store, summary, file, files[file]));
    summary->svg_bytes = files ? size_of(files[STORE_SVG]) : 0;
    AUTO(close) int json = memfd_create("metadata", MFD_CLOEXEC);
    if (json < 0)
        return error_errno("cannot make a file in memory");
    TRY(summary_write(summary, json));
    return put_file(store, summary, STORE_METADATA, json);
}

/* A spool may hold the only copy for days, and its caller has been told that it is kept. */
static void flush_job(const struct store *store, const char *id)
{
    for (enum store_file file = 0; file < STORE_FILE_COUNT; file++) {
        AUTO(close) int fd = -1;
        AUTO(error_free) struct error *missing = store_open(store, id, file, &fd);
        if (!missing)
            fsync(fd);
    }
}

void store_publish(const struct store *store, const int *files, struct summary *summary)
{
    AUTO(error_free) struct error *err = put_job(store, files, summary);
    if (!err && files && store->type->is_spool)
        flush_job(store, summary->id);
    if (!err)
        return;
    summary_fail(summary, err->message);
    /* A store that is merely full may still have room to remember the failure. */
    error_free(store_remove(store, summary->id));
    error_free(put_job(store, NULL, summary));
}

struct error *store_open(const struct store *store, const char *id, enum store_file file, int *fd)
{
    return store->type->open(store, name_of(id, file).text, fd);
}

struct error *store_remove(const struct store *store, const char *id)
{
    for (enum store_file file = 0; file < STORE_FILE_COUNT; file++)
        TRY(store->type->remove(store, name_of(id, file).text));
    return NULL;
}

static uint64_t stored_size(const struct store *store, const char *id, enum store_file file)
{
    AUTO(close) int fd = -1;
    AUTO(error_free) struct error *err = store_open(store, id, file, &fd);
    return err ? 0 : size_of(fd);
}

uint64_t store_measure(const struct store *store, const char *id)
{
    uint64_t bytes = 0;
    for (enum store_file file = 0; file < STORE_FILE_COUNT; file++)
        bytes += stored_size(store, id, file);
    return bytes;
}

char *store_url(const struct store *store, const char *id)
{
    struct buffer url = { 0 };
    const char *base_url = store->type->is_spool ? NULL : store->base_url;
    buffer_add_text(&url, base_url ?: "file://");
    spell_url(&url, base_url ? "" : store->directory, "/");
    buffer_printf(&url, "%s%s", text_ends_with(buffer_text(&url), "/") ? "" : "/",
                  name_of(id, STORE_SVG).text);
    return buffer_take_text(&url);
}

struct found_file {
    char id[JOB_ID_BYTES];
    uint64_t bytes;
};

typedef ARRAY(struct found_file) found_files;

bool store_has_name(const char *name)
{
    name += text_starts_with(name, STORE_PARTIAL_PREFIX) ? strlen(STORE_PARTIAL_PREFIX) : 0;
    for (enum store_file file = 0; job_id_time_ns(name) && file < STORE_FILE_COUNT; file++)
        if (text_equal(name + JOB_ID_BYTES - 1, suffixes[file]))
            return true;
    return false;
}

static void note_file(void *context, const char *name, uint64_t bytes)
{
    if (!job_id_time_ns(name) || !store_has_name(name))
        return;
    struct found_file found = { .bytes = bytes };
    memcpy(found.id, name, JOB_ID_BYTES - 1);
    *ARRAY_PUSH((found_files *)context) = found;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const struct found_file *)a)->id, ((const struct found_file *)b)->id);
}

static struct error *read_metadata(const struct store *store, const char *id, struct summary *job)
{
    AUTO(close) int fd = -1;
    TRY(store_open(store, id, STORE_METADATA, &fd));
    /* It says who may see the job, so nobody else may have written it. */
    struct stat file;
    if (fstat(fd, &file) < 0 || (file.st_uid != geteuid() && file.st_uid != 0))
        return error_new(ERROR_DENIED, "its metadata belongs to another user");
    TRY(summary_read(fd, job));
    if (job->svg_bytes && job->svg_bytes != stored_size(store, id, STORE_SVG))
        return error_new(ERROR_MALFORMED, "its SVG is missing or has changed");
    return NULL;
}

static struct summary load_job(const struct store *store, const char *id)
{
    struct summary job = { 0 };
    AUTO(error_free) struct error *err = read_metadata(store, id, &job);
    memcpy(job.id, id, JOB_ID_BYTES);
    job.stored_bytes = 0;
    if (!err && job.state < JOB_DONE)
        err = error_new(ERROR_MALFORMED, "its metadata says that it has not ended");
    if (err) {
        err = error_prefix(err, "the stored job is damaged");
        summary_fail(&job, err->message);
        job.svg_bytes = 0;
    }
    return job;
}

struct error *store_list(const struct store *store, summary_list *jobs)
{
    found_files files = { 0 };
    struct error *err = store->type->list(store, note_file, &files);
    if (files.count)
        qsort(files.items, files.count, sizeof(*files.items), compare_ids);
    struct summary *job = NULL;
    ARRAY_EACH (file, &files) {
        if (!job || !text_equal(job->id, file->id))
            *(job = ARRAY_PUSH(jobs)) = load_job(store, file->id);
        job->stored_bytes += file->bytes;
    }
    free(files.items);
    return err;
}
