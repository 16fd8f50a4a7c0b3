#include "worker/attachments.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/call.h"
#include "ipc/futex.h"
#include "process/notes.h"
#include "runtimes/native_locks.h"
#include "runtimes/postgres_locks.h"
#include "runtimes/signal_stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

enum {
    RETRY_MS = 10,
    LONGEST_RETRY_MS = 60000,
    NOTE_FAILURE_MS = 5000, /* after which a runtime is no longer taken to be starting */
    THREAD_STACK_BYTES = 512 << 10,
    /* Past those of runtimes[]. */
    POSTGRES_LOCKS_INDEX = 29,
    NATIVE_LOCKS_INDEX,
    SIGNAL_STACK_INDEX,
    LOCK_PART = 1 << 8, /* with an index, in a capture */
};

static const struct runtime *runtime_at(uint32_t index)
{
    return index == SIGNAL_STACK_INDEX     ? &signal_stack_runtime
           : index == NATIVE_LOCKS_INDEX   ? &native_locks_runtime
           : index == POSTGRES_LOCKS_INDEX ? &postgres_locks_runtime
                                           : runtimes[index];
}

static bool is_of_locks(const struct request *request)
{
    return text_equal(request->kind->name, "lock");
}

struct attachments {
    const struct worker_setup *setup;
    struct remote *memory;
    /* The capture threads' view: processes by pid. Only the main thread writes. */
    pthread_rwlock_t lock;
    struct map captured;
    bool threads_started;
};

struct capture_thread {
    struct attachments *all;
    size_t mailbox;
};

struct attachments *attachments_new(const struct worker_setup *setup)
{
    struct attachments *all = xcalloc(1, sizeof(*all));
    all->setup = setup;
    all->memory = xcalloc(1, sizeof(*all->memory));
    pthread_rwlock_init(&all->lock, NULL);
    return all;
}

/* A capture is a run of parts: the runtime's index, a size, and that many bytes. */
static void capture_part(const struct attachment *attachment, bool of_locks,
                         const struct sample *sample, struct remote *memory, struct buffer *out)
{
    size_t start = out->size;
    buffer_add_u32(out, attachment->index | (of_locks ? LOCK_PART : 0));
    buffer_add_u32(out, 0);
    if (of_locks)
        lock_capture_write(attachment->runtime->locks, attachment->state, attachment->locks, sample,
                           memory, out);
    else
        attachment->runtime->capture(attachment->state, sample, memory, out);
    uint32_t size = out->size - start - 2 * sizeof(size);
    memcpy(out->data + start + sizeof(size), &size, sizeof(size));
    if (!size || out->size > SAMPLE_MAX_CAPTURE_BYTES)
        out->size = start;
}

static void capture_process(const struct process *process, const struct sample *sample,
                            struct remote *memory, struct buffer *out)
{
    ARRAY_EACH (each, &process->attachments) {
        remote_forget(memory, (*each)->memory_fd);
        if ((*each)->captures)
            capture_part(*each, false, sample, memory, out);
        if ((*each)->locks)
            capture_part(*each, true, sample, memory, out);
    }
}

static struct cursor find_part(const struct sample *sample, uint32_t wanted)
{
    struct cursor parts = cursor_over(sample_capture(sample), sample->capture_bytes);
    while (cursor_left(&parts)) {
        uint32_t index = cursor_u32(&parts), size = cursor_u32(&parts);
        struct cursor part = cursor_slice(&parts, size, 1);
        if (index == wanted)
            return part;
    }
    return cursor_over(NULL, 0);
}

struct cursor attachment_capture(const struct attachment *attachment, const struct sample *sample)
{
    return find_part(sample, attachment->index);
}

struct cursor attachment_lock_capture(const struct attachment *attachment,
                                      const struct sample *sample)
{
    return find_part(sample, attachment->index | LOCK_PART);
}

static void *serve_mailbox(void *argument)
{
    AUTO(free) struct capture_thread *self = argument;
    struct attachments *all = self->all;
    struct mailbox *mailbox = &all->setup->hold_slots->mailboxes[self->mailbox];
    if (call_make(all->setup->calls, CALL_PIN, self->mailbox, gettid(), NULL).number < 0)
        return NULL;
    struct remote *memory = xcalloc(1, sizeof(*memory));
    struct buffer capture = { 0 };
    for (;;) {
        mailbox->state = MAILBOX_IDLE;
        if (mailbox->awaited)
            futex_wake(&mailbox->state);
        while (mailbox->state != MAILBOX_ASKED)
            futex_wait(&mailbox->state, MAILBOX_IDLE, NULL);
        const struct sample *sample = (const void *)mailbox->sample;
        capture.size = 0;
        if (pthread_rwlock_tryrdlock(&all->lock) == 0) {
            const struct process *process = map_pointer(&all->captured, sample->pid);
            if (process)
                capture_process(process, sample, memory, &capture);
            pthread_rwlock_unlock(&all->lock);
        }
        mailbox->captured_ns = clock_monotonic_ns();
        memcpy(mailbox->capture, buffer_text(&capture), capture.size);
        mailbox->capture_bytes = capture.size;
    }
}

static void start_capture_threads(struct attachments *all)
{
    all->threads_started = true;
    call_make(all->setup->calls, CALL_HOLD, 0, 0, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (size_t i = 0; i < all->setup->mailbox_count; i++) {
        struct capture_thread *thread = xmalloc(sizeof(*thread));
        *thread = (struct capture_thread){ all, i };
        pthread_t ignored;
        if (pthread_create(&ignored, &attributes, serve_mailbox, thread) == 0)
            continue;
        free(thread);
        notes_add("The collector could not start a thread for each CPU, so language frames may be "
                  "missed; raise the limit on processes (ulimit -u).");
    }
    pthread_attr_destroy(&attributes);
}

static void start_capturing(struct attachments *all, struct process *process)
{
    pthread_rwlock_wrlock(&all->lock);
    map_set_pointer(&all->captured, process->pid, process);
    pthread_rwlock_unlock(&all->lock);
    pid_set_put(&all->setup->hold_slots->wants_capture, process->pid, true);
    if (!all->threads_started)
        start_capture_threads(all);
}

static void capture_if_needed(struct attachments *all, struct process *process,
                              struct attachment *attachment, uint64_t time_ns)
{
    const struct runtime *runtime = attachment->runtime;
    if (attachment->captures || !runtime->capture ||
        (all->setup->request->frames == FRAMES_NATIVE && !runtime->native &&
         !runtime->needs_capture))
        return;
    remote_forget(all->memory, attachment->memory_fd);
    if (runtime->needs_capture && !runtime->needs_capture(attachment->state, time_ns))
        return;
    attachment->captures = true;
    start_capturing(all, process);
}

static void publish(struct attachments *all, struct process *process, struct attachment *attachment)
{
    const struct lock_reader *reader = attachment->runtime->locks;
    if (reader && is_of_locks(all->setup->request)) {
        attachment->locks = xcalloc(1, sizeof(*attachment->locks));
        if (reader->prepare)
            reader->prepare(attachment->state);
    }
    pthread_rwlock_wrlock(&all->lock);
    *ARRAY_PUSH(&process->attachments) = attachment;
    pthread_rwlock_unlock(&all->lock);
    all->setup->hold_slots->reads_memory = true;
    capture_if_needed(all, process, attachment, 0);
    if (attachment->locks)
        start_capturing(all, process);
}

void attachments_note_failure(struct process *process)
{
    AUTO(free) char *note = take(&process->failure);
    if (note)
        notes_add("%s", note);
}

/* A runtime that is starting may look like one that cannot be read, so none is given up. The
 * pauses grow with the time that it has been failing. */
static void retry_later(struct process *process, const char *name, const char *version,
                        const struct error *err)
{
    uint64_t now = clock_monotonic_ns();
    process->first_failure_ns = process->first_failure_ns ?: now;
    uint64_t failing_ms = (now - process->first_failure_ns) / NS_PER_MS;
    bool starting = err->kind == ERROR_BUSY && failing_ms < NOTE_FAILURE_MS;
    uint64_t pause_ms = starting ? RETRY_MS : MIN(failing_ms + RETRY_MS, LONGEST_RETRY_MS);
    process->examine_ns = MIN(process->examine_ns, now + pause_ms * NS_PER_MS);
    if (starting)
        return;
    free(process->failure);
    process->failure = xasprintf("%s%s%s frames are missing: %s.", name, *version ? " " : "",
                                 version, err->message);
    if (failing_ms >= NOTE_FAILURE_MS)
        attachments_note_failure(process);
}

/* Returns false if it should be tried again. */
static bool attach(struct attachments *all, struct process *process, uint32_t index,
                   const struct mapping *mapping)
{
    const struct runtime *runtime = runtime_at(index);
    if (runtime->unreadable) {
        notes_add("%s frames are missing: %s.", runtime->name, runtime->unreadable);
        return true;
    }
    struct reply opened = call_make(all->setup->calls, CALL_OPEN_MEMORY, process->pid, 0, NULL);
    AUTO(close) int memory_fd = opened.fd;
    if (memory_fd < 0) {
        notes_add(
            opened.number == -ESRCH
                ? "%s frames are missing from processes that exited before they could be read."
                : "%s frames are missing, because the target's memory cannot be read.",
            runtime->name);
        return true;
    }
    AUTO(free) struct attachment *attachment = xmalloc(sizeof(*attachment));
    *attachment = (struct attachment){
        .runtime = runtime,
        .index = index,
        .target = { process->pid, mapping->module->tables.image, mapping->module->path,
                    mapping->bias, all->memory, all->setup->calls, all->setup->request },
        .module = mapping->module,
    };
    AUTO(buffer_release) struct buffer version = { 0 };
    remote_forget(all->memory, memory_fd);
    AUTO(error_free)
    struct error *err = runtime->attach(&attachment->target, &version, &attachment->state);
    if (err) {
        retry_later(process, runtime->name, buffer_text(&version), err);
        return false;
    }
    if (process->failure && text_starts_with(process->failure, runtime->name))
        free(take(&process->failure));
    attachment->memory_fd = take_fd(&memory_fd);
    attachment->module->users++;
    publish(all, process, take(&attachment));
    return true;
}

static uint32_t runtimes_in(const struct request *request, struct mapping *mapping)
{
    struct module *module = mapping->module;
    struct image *image = mapping_image(mapping);
    if (!image)
        return 0;
    for (uint32_t index = 0; !module->runtimes_asked && runtimes[index]; index++)
        module->runtimes |= (uint32_t)runtimes[index]->recognize(image, module->path) << index;
    for (uint32_t index = POSTGRES_LOCKS_INDEX;
         !module->runtimes_asked && is_of_locks(request) && index <= NATIVE_LOCKS_INDEX; index++)
        module->runtimes |= (uint32_t)runtime_at(index)->recognize(image, module->path) << index;
    module->runtimes_asked = true;
    return module->runtimes;
}

/* V8 maps a part of its own file a second time, where the addresses of symbols do not hold. */
static const struct mapping *largest_of_module(struct process *process, struct mapping *largest)
{
    ARRAY_EACH (other, &process->mappings.sorted)
        if (other->module == largest->module &&
            other->end - other->start > largest->end - largest->start && mapping_image(other))
            largest = other;
    return largest;
}

void attachments_examine(struct attachments *all, struct process *process, uint64_t time_ns)
{
    ARRAY_EACH (each, &process->attachments)
        capture_if_needed(all, process, *each, time_ns);
    if (time_ns < process->examine_ns || all->setup->request->stacks == STACKS_KERNEL)
        return;
    process->examine_ns = UINT64_MAX;
    ARRAY_EACH (mapping, &process->mappings.sorted) {
        uint32_t found = runtimes_in(all->setup->request, mapping);
        if (process->has_signal_stacks && mapping_image(mapping))
            found |= 1U << SIGNAL_STACK_INDEX;
        for (found &= ~process->runtimes_settled; found; found &= found - 1) {
            uint32_t index = __builtin_ctz(found);
            if (attach(all, process, index, largest_of_module(process, mapping)))
                process->runtimes_settled |= 1U << index;
        }
    }
}

void attachments_survey(struct attachments *all, struct process *process)
{
    pthread_rwlock_wrlock(&all->lock);
    ARRAY_EACH (each, &process->attachments) {
        const struct runtime_waits *waits = (*each)->runtime->waits;
        remote_forget(all->memory, (*each)->memory_fd);
        if (waits && waits->survey)
            waits->survey((*each)->state);
    }
    pthread_rwlock_unlock(&all->lock);
}

void attachments_detach(struct attachments *all, struct process *process)
{
    attachments_note_failure(process);
    if (!process->attachments.count)
        return;
    pid_set_put(&all->setup->hold_slots->wants_capture, process->pid, false);
    pthread_rwlock_wrlock(&all->lock);
    map_remove(&all->captured, process->pid);
    pthread_rwlock_unlock(&all->lock);
    ARRAY_EACH (each, &process->attachments) {
        struct attachment *attachment = *each;
        attachment->runtime->detach(attachment->state);
        attachment->module->users--;
        close(attachment->memory_fd);
        free(attachment->locks);
        free(attachment);
    }
    process->attachments.count = 0;
}
