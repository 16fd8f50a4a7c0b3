#include "query/series_labels.h"

#include "base/text.h"
#include "request/request.h"

#include <ctype.h>

static const char *const unit_names[] = {
    [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
};

static void add_label(struct buffer *set, const char *key, const char *value)
{
    AUTO(buffer_release) struct buffer printable = { 0 };
    text_add_printable(&printable, value ?: "");
    labels_add(set, (struct label){ .key = key, .value = buffer_text(&printable) });
}

/* A type stands before a selector's braces, so it must be a name there. */
static char *as_name(const char *text)
{
    char *name = xstrdup(text);
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    return name;
}

/* Grafana has descriptions for the types of Go's profiles, so those are used where they fit. */
static void add_type(struct buffer *set, const struct profile_kind *kind, const char *counted)
{
    AUTO(free) char *own = as_name(kind->name);
    AUTO(free) char *sample = as_name(counted ?: kind->name);
    bool is_memory = profile_kind_is_memory(kind);
    const char *name = is_memory ? "memory" : text_equal(own, "cpu") ? "process_cpu" : own;
    const char *unit = unit_names[kind->unit];
    AUTO(free)
    char *type = is_memory ? xasprintf("%s:%s:%s:space:bytes", name, kind->pprof_type, unit)
                           : xasprintf("%s:%s:%s:%s:%s", name, sample, unit, own, unit);
    add_label(set, SELECTOR_NAME_LABEL, name);
    add_label(set, LABEL_PROFILE_TYPE, type);
}

void series_job_init(struct series_job *series_job, const struct listed_job *job, const char *host)
{
    AUTO(request_free) struct request *request = request_new();
    /* A later release may have written keys that this one does not know. */
    error_free(request_parse(request, job->request));
    *series_job = (struct series_job){ .samples_whole_host = request_has(request, KEY_SCOPE) };
    for (const struct profile_kind *kind = profile_kind_find(job->kind); kind;
         kind = kind->second) {
        struct buffer *set = &series_job->sets[series_job->value_count++];
        add_type(set, kind, text_equal(kind->name, "event") ? request->event : kind->value);
        add_label(set, LABEL_HOST, host);
        add_label(set, LABEL_JOB, job->id);
        add_label(set, LABEL_JOB_NAME, job->name);
    }
}

void series_job_release(struct series_job *series_job)
{
    for (size_t i = 0; i < COUNT_OF(series_job->sets); i++)
        buffer_release(&series_job->sets[i]);
}

static char *service_of(struct cursor set)
{
    const char *namespace = labels_find(set, LABEL_NAMESPACE), *unit = labels_find(set, LABEL_UNIT);
    const char *container = labels_find(set, LABEL_CONTAINER), *comm = labels_find(set, LABEL_COMM);
    if (container)
        return xasprintf("%s%s%s", namespace ?: "", namespace ? "/" : "", container);
    /* A scope, or a user's manager, holds whatever a person has started. */
    if (unit && text_ends_with(unit, ".service") && !text_starts_with(unit, "user@"))
        return xstrndup(unit, strlen(unit) - strlen(".service"));
    /* The kernel's threads, such as kworker/3:1, are many of one sort. */
    return comm && *comm != '/' ? xstrndup(comm, strcspn(comm, "/")) : xstrdup("unknown");
}

void series_labels_of(const struct buffer *job_set, const struct block *block,
                      const struct block_entry *entry, struct buffer *set)
{
    AUTO(buffer_release) struct buffer own = { 0 };
    struct cursor rest = block_labels(block, entry, NULL, NULL, &own);
    AUTO(free) char *service = service_of(rest);
    set->size = 0;
    buffer_add(set, job_set->data, job_set->size);
    add_label(set, LABEL_SERVICE, service);
    for (struct label label; labels_next(&rest, &label);)
        if (!text_equal(label.key, LABEL_TID))
            add_label(set, label.key, label.value);
}
