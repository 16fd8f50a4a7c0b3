/* Finding language runtimes in processes, and the threads that read their heaps during a hold. */
#pragma once

#include "runtimes/runtime.h"
#include "worker/blame/lock_capture.h"
#include "worker/setup.h"

struct attachment {
    const struct runtime *runtime;
    uint32_t index; /* in runtimes[] */
    void *state;
    struct runtime_target target;
    int memory_fd;
    _Atomic bool captures;
    struct contended_locks *locks; /* NULL unless the job is of locks, and the runtime has some */
    struct module *module;         /* kept for its image, even if it is unmapped */
};

struct attachments;

struct attachments *attachments_new(const struct worker_setup *setup);

/* Attaches to whichever runtimes have appeared in the process. Cheap when nothing has changed. */
void attachments_examine(struct attachments *all, struct process *process, uint64_t time_ns);

/* Lets its runtimes look at all of its threads, before a dump. */
void attachments_survey(struct attachments *all, struct process *process);

/* Call it before freeing a process. */
void attachments_detach(struct attachments *all, struct process *process);

/* This attachment's part of a sample's capture; empty if there is none. */
struct cursor attachment_capture(const struct attachment *attachment, const struct sample *sample);

/* Likewise, as lock_capture_write() wrote it. */
struct cursor attachment_lock_capture(const struct attachment *attachment,
                                      const struct sample *sample);

/* Says why a runtime of the process could not be attached, if that has not been said yet. */
void attachments_note_failure(struct process *process);
