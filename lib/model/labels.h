/* What is known of a sample besides its stack: a few keys, each with a value. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#include <stdbool.h>

/* Ours. Files of other programs may have any. */
#define LABEL_HOST "host"
#define LABEL_JOB "job"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_COMM "comm"
#define LABEL_THREAD "thread"
#define LABEL_CGROUP "cgroup"
#define LABEL_UNIT "unit"
#define LABEL_CONTAINER "container"
#define LABEL_POD "pod"
#define LABEL_NAMESPACE "namespace"
#define LABEL_LIST "host, job, pid, tid, comm, thread, cgroup, unit, container, pod and namespace"

/* A bit for each of ours, and one for all others. */
unsigned label_bit(const char *key);

bool label_is_known(const char *key);

struct label {
    const char *key, *value;
    const char *unit; /* NULL unless a pprof file gave the value as a number */
};

/* A set is bytes, so that it can be interned. A label without a value is left out. */
void labels_add(struct buffer *set, struct label label);
void labels_add_number(struct buffer *set, const char *key, uint64_t number);

/* Adds the cgroup, its unit, and what container_labels_of() makes of it and the full name. */
void labels_add_cgroup(struct buffer *set, const char *path, const char *container);

static inline struct cursor labels_in(const struct buffer *set)
{
    return cursor_over(set->data, set->size);
}

bool labels_next(struct cursor *set, struct label *out);

/* NULL if it has none. */
const char *labels_find(struct cursor set, const char *key);
