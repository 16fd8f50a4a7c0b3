/* What is known of a job apart from its stacks: the job.* metrics, and the metadata file that lists
 * it again after a restart. pmdaflamegraph(1) describes that file's JSON. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/quality.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    SUMMARY_VERSION = 1,
    SUMMARY_MAX_JSON_BYTES = 1024 * 1024,
    SUMMARY_MAX_NOTES_BYTES = 16384,
    JOB_ID_BYTES = sizeof("20260131-235959999-0123abcd"),
};

enum job_state {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
};

/* A job's owner is one of these: a user, whoever holds the token in a file, or all callers. */
#define OWNER_UID_PREFIX "uid:"
#define OWNER_TOKEN_PREFIX "token:"
#define OWNER_EVERYONE "everyone"

/* Strings are owned, and NULL when there is nothing to say. All zeros is an empty summary. */
struct summary {
    char id[JOB_ID_BYTES];
    enum job_state state;
    char *name, *request, *kind, *target, *host, *owner, *error;
    char *notes;                   /* with line breaks between them */
    char *latency;                 /* as model/latency.h spells it */
    uint64_t started_ns, ended_ns; /* of sampling, by the wall clock; 0 until then */
    uint64_t weight_per_count;
    uint64_t records; /* given to event.samples */
    struct quality quality;
    uint64_t svg_bytes;    /* 0 unless the graph and the stacks are stored */
    uint64_t stored_bytes; /* of all its files, so not in the stored JSON */
};

void summary_release(struct summary *summary);
DEFINE_AUTO_VALUE(summary_release, struct summary)

const char *job_state_name(enum job_state state);

/* Makes an id that sorts by `time_ns`, to the millisecond, and is unique across hosts. */
void job_id_make(uint64_t time_ns, char id[JOB_ID_BYTES]);

/* The time in the id that `text` starts with, or 0 if it starts with none. */
uint64_t job_id_time_ns(const char *text);

/* Marks the job as failed. A different reason that it has already stays, before this one. */
void summary_fail(struct summary *summary, const char *reason);

/* Adds a note as one line, unless it is there already. Past the limit the oldest go, and a
 * first line counts them. */
void summary_note(struct summary *summary, const char *note);

/* Returns false if the owner is not a user. */
bool summary_owner_uid(const struct summary *summary, uid_t *uid);

/* Writes the JSON over whatever the file held. Bytes that are not UTF-8 become '?'. */
struct error *summary_write(const struct summary *summary, int fd);

/* Reads from the start of the file. `summary` is replaced only on success. Fields that a later
 * version adds are ignored. */
struct error *summary_read(int fd, struct summary *summary);
