/* A language runtime: what finds its frames, where native unwinding cannot see or pass them.
 * A new one is a folder here and a row in runtimes.c. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "process/walk.h"
#include "runtimes/remote.h"
#include "runtimes/waits.h"

/* One process's copy of a runtime. It lasts until detach(). */
struct runtime_target {
    pid_t pid;
    struct image *image; /* the file that recognize() accepted */
    const char *path;
    uint64_t bias; /* add it to the image's addresses */
    /* For every call but capture(). Its pages are forgotten before each sample. */
    struct remote *memory;
    int calls;
    const struct request *request;
};

/* The address in the process of one of the image's symbols, or 0. */
uint64_t runtime_symbol(const struct runtime_target *target, const char *name);

bool runtime_defines(struct image *image, const char *symbol);

/* The file's bytes from one of its symbols on, for a constant; empty if there is no such symbol. */
struct cursor runtime_constant(struct image *image, const char *symbol);

struct runtime {
    const char *name; /* as its users write it */
    bool native;      /* its frames are native ones, so frames=native needs its capture too */

    /* Whether this file is the runtime. It is asked once of every mapped file. */
    bool (*recognize)(struct image *image, const char *path);

    /* For a runtime that is recognised and no more: why its frames are missing. It then has none of
     * the calls below. */
    const char *unreadable;

    /* Appends the version to `version` as soon as it is known. After an error it is tried again:
     * at short intervals for ERROR_BUSY, which is for a runtime that is still starting. An error
     * that lasts becomes a note that says why there are only native frames. */
    struct error *(*attach)(const struct runtime_target *target, struct buffer *version,
                            void **state);
    void (*detach)(void *state);

    /* Optional, for doctor: what a profile shows, where that is less than usual; else NULL. */
    const char *(*shows_only)(const void *state);

    /* Optional: appends what must be read before the sampled thread runs again. The thread waits
     * meanwhile, so copy and leave decoding for later: aim for 50 us. It runs on one real-time
     * thread per CPU, beside each other and the calls below: it must not use the image or wait for
     * a lock, and shares state only through atomics. The sample has no names, and only the kernel's
     * copy of the stack. Adding nothing, or more than SAMPLE_MAX_CAPTURE_BYTES, counts as not held.
     */
    void (*capture)(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out);

    /* Optional, for a runtime that seldom needs its capture: threads are held only once this has
     * returned true, and then also for frames=native. It is asked before each sample until then,
     * and at first with a time of 0. */
    bool (*needs_capture)(void *state, uint64_t time_ns);

    /* Optional: a walk begins. `capture` is empty unless it is known to be true of this sample, and
     * lasts until end(). */
    void (*begin)(void *state, struct walk *walk, struct cursor capture);

    /* Optional: sees each frame, innermost first, before the native unwinder does. It may add the
     * language frames that lie in or just below this one. To take the frame over, it sets *step,
     * having moved walk->registers if that is STEP_MOVED, and returns true. */
    bool (*step)(void *state, struct walk *walk, enum step *step);

    /* Optional: the walk has ended, with walk->whole set. */
    void (*end)(void *state, struct walk *walk);

    const struct runtime_waits *waits; /* optional */
    const struct lock_reader *locks;   /* optional */
};

/* Ends with NULL. */
extern const struct runtime *const runtimes[];
