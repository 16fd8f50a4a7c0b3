/* A connection to pmcd, and what the agent remembers for it. */
#pragma once

#include "events/event_log.h"

/* What control.job and control.error say. */
struct receipt {
    char job[JOB_ID_BYTES];
    char *error; /* NULL before the first store; "" after one that was accepted */
};

struct caller {
    struct credentials credentials;
    bool used_sasl;
    pid_t peer;        /* of a local connection, whoever has logged in on it */
    size_t room_bytes; /* that its socket is known to take; 0 for as much as any new one */
    char *container;   /* from the host specification; may be NULL */
    bool rated;        /* `rights` are known */
    struct rights rights;
    struct receipt receipt;
    struct {
        char job[JOB_ID_BYTES]; /* "" for none */
        uint64_t offset, length;
    } selection;
    size_t event_bytes; /* what each event metric may take of the fetch at hand */
    struct event_reader samples, jobs, blocks;
};

/* Takes one of PCP's PMDA_ATTR_* of the connection. */
void caller_set_attribute(struct caller *caller, int attribute, const char *value);

/* How much the event records of one reply may take. */
size_t caller_reply_bytes(const struct caller *caller);

/* Has its socket enlarged if a reply of that size may not fit. pmcd serves nobody until a reply is
 * written, so otherwise a suspended reader would stall it. */
void caller_make_room(struct caller *caller, size_t bytes);

/* For the log: "uid 1000 (pid 4321)". The caller frees it. */
char *caller_describe(const struct caller *caller);

void caller_free(struct caller *caller);
