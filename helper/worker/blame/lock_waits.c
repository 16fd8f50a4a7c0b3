#include "worker/blame/lock_waits.h"

#include "base/clock.h"
#include "process/variables.h"
#include "runtimes/native_locks.h"
#include "worker/attachments.h"

#include <inttypes.h>

enum {
    MOST_REMEMBERED = 1 << 16,
    /* A program that makes ever new locks would fill the table of frames with their addresses. */
    MOST_ADDRESSES = 20000,
    /* Waits whose runtime was not read in time, and so seem to have no holder. */
    FEW_MISSED = 100,
};

struct awaited {
    lock_id lock;
    frame_id name;
    bool may_be_unowned, may_hide_holders;
};

/* One sample, as it is being read. */
struct reading {
    struct lock_waits *waits;
    const struct walk *walk;
    uint64_t place;
    struct lock_stack stack;
    struct attachment *native; /* NULL if the process's memory cannot be read */
    struct lock_capture native_capture;
    bool was_captured; /* the native part */
    bool was_missed;   /* any other */
    bool in_futex;
    struct futex_wait futex;
};

static const struct frame *frame_at(const struct naming *naming, const struct composed *stack,
                                    size_t index)
{
    return frame_table_get(&naming->table, stack->frames.items[index]);
}

uint64_t place_of_stack(const struct naming *naming, const struct composed *stack)
{
    uint64_t place = 0;
    for (size_t i = 0; i < stack->frames.count; i++) {
        enum function_kind kind = frame_at(naming, stack, i)->function.kind;
        if (kind != FUNCTION_KIND_KERNEL && kind != FUNCTION_KIND_THREAD)
            place = hash_combine(place, stack->frames.items[i]);
    }
    return place;
}

void drop_kernel_frames(const struct naming *naming, struct composed *stack)
{
    while (stack->frames.count > stack->owners &&
           frame_at(naming, stack, stack->frames.count - 1)->function.kind == FUNCTION_KIND_KERNEL)
        stack->frames.count--;
}

/* Such a wait ends only by a wake-up of that one thread. */
static bool is_waited_for_alone(lock_id lock)
{
    return lock_type_of(lock) == LOCK_POSTGRES || !lock_address(lock);
}

/* Processes that share memory are taken to have it at one address, as they do after a fork. */
static uint64_t key_of_lock(const struct reading *reading, lock_id lock)
{
    const struct process *process = reading->walk->process;
    enum lock_type type = lock_type_of(lock);
    if (is_waited_for_alone(lock))
        return hash_combine(lock, reading->walk->sample->tid);
    bool is_shared = type == LOCK_SHARED_MUTEX || type == LOCK_MUTEX_OF_WORD;
    return hash_combine(lock, is_shared ? -(uint64_t)process->cgroup : (uint64_t)process->pid);
}

/* The cgroup stands for the PID namespace. */
static uint64_t key_of_alias(const struct reading *reading, uint64_t alias)
{
    const struct process *process = reading->walk->process;
    return hash_combine(alias,
                        alias & LOCK_ALIAS_OF_TID(0) ? process->cgroup : (uint64_t)process->pid);
}

static void add_ownership(struct reading *reading, lock_id lock, uint64_t owner, uint64_t time_ns)
{
    lock_join_add_ownership(reading->waits->join,
                            (struct ownership){ key_of_lock(reading, lock),
                                                key_of_alias(reading, owner),
                                                reading->walk->process->pid, owner, time_ns });
}

static void add_capture(struct reading *reading, struct lock_capture *capture)
{
    struct thread_locks *thread = &capture->thread;
    struct lock_stack *stack = &reading->stack;
    for (size_t i = 0; i < thread->alias_count; i++)
        *ARRAY_PUSH(&stack->aliases) = key_of_alias(reading, thread->aliases[i]);
    if (thread->stack_end) {
        stack->stack_start = thread->stack_start;
        stack->stack_end = thread->stack_end;
    }
    for (size_t i = 0; i < capture->count; i++) {
        uint64_t owner = capture->owned[i].owner;
        bool is_own = owner >= thread->stack_start && owner < thread->stack_end;
        ARRAY_EACH (alias, &stack->aliases)
            is_own |= *alias == key_of_alias(reading, owner);
        if (is_own)
            *ARRAY_PUSH(&stack->held) = key_of_lock(reading, capture->owned[i].lock);
        else
            add_ownership(reading, capture->owned[i].lock, owner, capture->time_ns);
    }
}

static frame_id lock_frame(struct naming *naming, const char *name)
{
    AUTO(free) char *text = xasprintf(FRAME_LOCK "%s]", name);
    return naming_add_word(naming, FUNCTION_KIND_STATE, text);
}

/* `attachment` is NULL for a native lock, which is then of that `sort`. */
static frame_id name_of(struct reading *reading, const struct attachment *attachment, lock_id lock,
                        uint64_t detail, const char *sort)
{
    struct lock_waits *waits = reading->waits;
    uint64_t key = hash_combine(hash_combine(lock, detail), reading->walk->process->pid);
    frame_id frame = map_number(&waits->names, key);
    if (frame)
        return frame;
    AUTO(buffer_release) struct buffer name = { 0 };
    if (attachment)
        attachment->runtime->locks->add_name(attachment->state, lock, detail, &name);
    else
        process_variable_name(reading->walk->process, lock_address(lock), &name);
    if (!name.size && waits->names.count >= MOST_ADDRESSES)
        return lock_frame(waits->naming, sort);
    if (!name.size)
        buffer_printf(&name, "0x%" PRIx64, lock_address(lock));
    frame = lock_frame(waits->naming, buffer_text(&name));
    if (waits->names.count < MOST_REMEMBERED)
        map_set_number(&waits->names, key, frame);
    return frame;
}

static uint64_t key_of_futex(const struct reading *reading)
{
    return hash_combine(reading->futex.address, reading->walk->process->pid);
}

static uint64_t key_of_place(const struct reading *reading)
{
    return hash_combine(reading->place, reading->walk->process->pid);
}

static void remember(struct lock_waits *waits, uint64_t key, struct awaited awaited)
{
    if (waits->earlier.count >= MOST_REMEMBERED) {
        MAP_EACH (entry, &waits->earlier)
            free(entry->value.pointer);
        map_release(&waits->earlier);
    }
    struct awaited *known = map_pointer(&waits->earlier, key);
    if (!known)
        map_set_pointer(&waits->earlier, key, known = xmalloc(sizeof(*known)));
    *known = awaited;
}

static void read_runtime(struct reading *reading, struct attachment *attachment,
                         struct awaited *out)
{
    const struct lock_reader *reader = attachment->runtime->locks;
    struct lock_capture capture;
    remote_forget(attachment->target.memory, attachment->memory_fd);
    if (reader->prepare)
        reader->prepare(attachment->state);
    reading->was_missed |=
        !lock_capture_read(attachment_lock_capture(attachment, reading->walk->sample), &capture);
    add_capture(reading, &capture);
    const struct thread_locks *thread = &capture.thread;
    if (!thread->awaited)
        return;
    *out =
        (struct awaited){ thread->awaited,
                          name_of(reading, attachment, thread->awaited, thread->detail,
                                  attachment->runtime->name),
                          thread->may_be_unowned || !reader->read_owner, thread->may_hide_holders };
    if (reading->in_futex || !reader->shares_futex)
        remember(reading->waits,
                 reader->shares_futex ? key_of_futex(reading) : key_of_place(reading), *out);
}

/* The thread ran on before it could be read. It most likely waited for the same as last time. */
static void recall(const struct reading *reading, struct awaited *out)
{
    const struct map *earlier = &reading->waits->earlier;
    const struct awaited *known =
        reading->in_futex ? map_pointer(earlier, key_of_futex(reading)) : NULL;
    known = known ?: map_pointer(earlier, key_of_place(reading));
    if (known)
        *out = *known;
}

/* As of the capture if that has it, and else as of now. */
static uint64_t native_owner(struct reading *reading, lock_id lock)
{
    struct attachment *native = reading->native;
    if (!native || reading->native_capture.thread.awaited == lock)
        return lock_capture_owner(&reading->native_capture, lock);
    uint64_t now = clock_monotonic_ns();
    remote_forget(native->target.memory, native->memory_fd);
    uint64_t owner = native->runtime->locks->read_owner(native->state, native->target.memory, lock);
    if (owner)
        add_ownership(reading, lock, owner, now);
    return lock_capture_owner(&reading->native_capture, lock) ?: owner;
}

static lock_id lock_at(enum lock_place place, struct futex_wait futex)
{
    switch (place) {
    case LOCK_AT_MUTEX:
        return native_mutex_of(futex);
    case LOCK_AT_RWLOCK:
        return native_rwlock_of(futex);
    case LOCK_AT_FUTEX:
        return lock_id_of(LOCK_OWNERLESS, futex.address);
    case LOCK_BEFORE_FUTEX:
        return lock_id_of(LOCK_OWNERLESS, futex.address - sizeof(uint32_t));
    default:
        return 0;
    }
}

/* A stripped C library has no name for where a condition variable takes its mutex again, and a
 * stripped static program has none at all. */
static bool is_unnamed_mutex(struct reading *reading)
{
    const struct walk *walk = reading->walk;
    if (!reading->in_futex || !native_wait_is_for_mutex(reading->futex))
        return false;
    const struct module *module = walk->frames.count ? walk->frames.items[0].module : NULL;
    if (module && module->tables.image && image_is_go(module->tables.image))
        return false;
    return (module && strstr(module->path, "/libc.so")) ||
           native_owner(reading, native_mutex_of(reading->futex));
}

static void read_native(struct reading *reading, struct awaited *out)
{
    static const struct lock_function unnamed = { "", "mutex", LOCK_AT_MUTEX, false };
    struct lock_waits *waits = reading->waits;
    const struct lock_function *function =
        lock_functions_find(&waits->functions, waits->naming, reading->walk);
    function = function ?: is_unnamed_mutex(reading) ? &unnamed : NULL;
    if (!function || !(reading->in_futex || function->waits_throughout))
        return;
    /* A thread that spins has no futex in its registers, but has most likely slept there before. */
    uint64_t own_key = hash_combine((uintptr_t)function, reading->walk->sample->tid);
    const struct awaited *last = map_pointer(&waits->earlier, own_key);
    lock_id lock = reading->in_futex ? lock_at(function->place, reading->futex) : 0;
    if (!lock) {
        *out = last ? *last
                    : (struct awaited){ lock_id_of(LOCK_OWNERLESS, 0),
                                        lock_frame(waits->naming, function->sort),
                                        .may_be_unowned = true };
        return;
    }
    enum lock_type type = lock_type_of(lock);
    uint64_t owner = type == LOCK_OWNERLESS ? 0 : native_owner(reading, lock);
    /* Readers of an rwlock are only counted. */
    bool by_readers =
        type == LOCK_RWLOCK && (reading->futex.value % 2 == 0 || (reading->was_captured && !owner));
    *out = (struct awaited){ lock, name_of(reading, NULL, lock, 0, function->sort),
                             .may_be_unowned =
                                 type == LOCK_OWNERLESS || by_readers || !reading->native };
    if (reading->native && type != LOCK_OWNERLESS)
        contended_locks_add(reading->native->locks, lock, clock_monotonic_ns());
    if (function->waits_throughout)
        remember(waits, own_key, *out);
}

static struct awaited read_sample(struct reading *reading)
{
    static struct remote no_memory = { .fd = -1 };
    const struct walk *walk = reading->walk;
    ARRAY_EACH (each, &walk->process->attachments)
        if ((*each)->runtime == &native_locks_runtime)
            reading->native = *each;
    struct attachment *native = reading->native;
    *ARRAY_PUSH(&reading->stack.aliases) =
        key_of_alias(reading, LOCK_ALIAS_OF_TID(walk->sample->inner_tid));
    if (native) {
        remote_forget(native->target.memory, native->memory_fd);
        reading->was_captured = lock_capture_read(attachment_lock_capture(native, walk->sample),
                                                  &reading->native_capture);
        add_capture(reading, &reading->native_capture);
    }
    reading->in_futex =
        futex_wait_of(walk->sample, native ? native->target.memory : &no_memory, &reading->futex);

    struct awaited awaited = { 0 };
    ARRAY_EACH (each, &walk->process->attachments)
        if ((*each)->locks && *each != native)
            read_runtime(reading, *each, &awaited);
    if (!awaited.lock && reading->was_missed)
        recall(reading, &awaited);
    if (!awaited.lock)
        read_native(reading, &awaited);
    return awaited;
}

void lock_waits_add(struct lock_waits *waits, const struct walk *walk, struct composed *stack)
{
    struct reading reading = { waits, walk, place_of_stack(waits->naming, stack),
                               .stack.time_ns = walk->sample->time_ns };
    struct awaited awaited = read_sample(&reading);
    reading.stack.whole = shared_stack_new(stack, reading.place);
    reading.stack.is_unread =
        !awaited.lock && (walk->sample->flags & SAMPLE_UNSEEN || (reading.in_futex && walk->miss));
    if (awaited.lock) {
        reading.stack.awaited = key_of_lock(&reading, awaited.lock);
        reading.stack.waits_alone = is_waited_for_alone(awaited.lock);
        reading.stack.may_hide_holders = awaited.may_hide_holders;
        awaited.may_be_unowned |= map_number(&waits->join->hiding, reading.stack.awaited);
        /* They would show only the way into a futex. */
        drop_kernel_frames(waits->naming, stack);
        *ARRAY_PUSH(&stack->frames) = awaited.name;
        uint64_t place =
            hash_combine(reading.place, (uint64_t)awaited.name << 1 | awaited.may_be_unowned);
        reading.stack.waiter = shared_stack_new(stack, place);
        reading.stack.may_be_unowned = awaited.may_be_unowned;
        waits->met_unowned |= awaited.may_be_unowned && (!reading.was_missed || !reading.native ||
                                                         ++waits->missed > FEW_MISSED);
        /* A holder that waits for a second lock shows that one. */
        shared_stack_free(reading.stack.whole);
        reading.stack.whole = shared_stack_use(reading.stack.waiter);
    }
    lock_join_add_stack(waits->join, walk->sample->kept, &reading.stack);
}
