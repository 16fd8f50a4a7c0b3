/* The records of one event metric: bounded in size and age, with a position for each reader.
 * libpcp_pmda's own queues give one reader's records to another, and drop some without a word. */
#pragma once

#include "access/rights.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "loop/wakeup.h"
#include "metrics/metrics.h"

/* All zeros is one that has not read yet. */
struct event_reader {
    const struct rights *rights;
    const struct event_block *block;   /* where it is; NULL for before the oldest */
    uint32_t read_bytes, read_records; /* of that block */
    uint64_t missed;
};

/* Set the first three; the rest starts as zeros. */
struct event_log {
    unsigned domain;
    uint64_t max_bytes, max_age_ns;

    struct event_block *oldest, *newest;
    ARRAY(struct event_owner *) owners;
    uint64_t last_serial;   /* of a block */
    uint64_t bytes;         /* of the records as readers get them, and of their blocks */
    uint64_t added, missed; /* since the start */
    ARRAY(struct event_reader *) readers;
    struct buffer draft; /* the record being made */
    struct buffer reply;
};

void event_log_release(struct event_log *log);

/* A record is begun, given its parameters, and committed. Empty and NULL strings are left out. */
void event_log_begin(struct event_log *log, uint64_t wall_ns);
void event_log_add_text(struct event_log *log, enum metric_id parameter, const char *text);
void event_log_add_bytes(struct event_log *log, enum metric_id parameter, const void *value,
                         size_t size);
void event_log_add_number(struct event_log *log, enum metric_id parameter, uint64_t number);
/* Returns the record's size. The oldest of the owner who has the most make room for it. */
size_t event_log_commit(struct event_log *log, const char *owner);

/* The next records that `rights` let the reader see, valid until the log is next read or tended: as
 * many as fit in `max_bytes`, or one. From its first read until event_log_leave(), both the reader
 * and its rights must stay where they are. */
pmEventArray *event_log_read(struct event_log *log, struct event_reader *reader,
                             const struct rights *rights, size_t max_bytes);
void event_log_leave(struct event_log *log, struct event_reader *reader);

/* Consecutive records of one owner, as they pass from one agent's log to the next one's. */
struct event_run {
    const char *owner;
    uint64_t life_ns;    /* how much longer they are to be kept */
    uint64_t size;       /* of the records, which are laid out as in a pmEventArray */
    struct cursor bytes; /* a zstd frame if fewer than `size` */
};

/* Visits all that the log holds, oldest first. */
void event_log_export(struct event_log *log,
                      void (*visit)(void *context, const struct event_run *run), void *context);

/* Returns false if the run is malformed. The records before the fault are added. */
bool event_log_import(struct event_log *log, const struct event_run *run);

/* Drops the latest reply, and the records that are too old. */
void event_log_tend(struct event_log *log, uint64_t now_ns, struct wakeup *wakeup);
