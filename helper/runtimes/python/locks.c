#include "runtimes/python/locks.h"

#include "base/text.h"
#include "runtimes/python/code.h"
#include "runtimes/python/held_locks.h"
#include "runtimes/python/objects.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    SEARCHED_STACK_BYTES = 1024,
    MUTEX_HAS_WAITERS = 3, /* a PyMutex: locked, and someone is parked */
    GIL_HOLDER_BYTES = 96, /* at most so far before the futex of its condition variable */
    MAX_FRAMES = 2048,
    NAMING_FRAMES = 4,
    SEVERAL = 1, /* for a holder */
};

void python_locks_forget(struct python_locks *locks)
{
    locks->knows_holders = false;
    map_release(&locks->holders);
    map_release(&locks->global_keys);
}

static uint64_t caller_of(const struct python_locks *locks, uint64_t frame)
{
    return remote_u64(locks->memory, frame + locks->build->layout.frame.previous);
}

/* Gives the function's name without its class, if the frame runs code of the threading module. */
static bool in_threading(const struct python_locks *locks, uint64_t frame, char *out, size_t size)
{
    const struct python_layout *layout = &locks->build->layout;
    struct python_code code = { layout, locks->memory,
                                python_frame_slot(locks->memory, frame + layout->frame.code, 0),
                                locks->build->code_type };
    AUTO(buffer_release) struct buffer text = { 0 };
    uint32_t first_line;
    if (!frame || !python_code_describe(&code, &text, &first_line) ||
        !text_ends_with(text.data + strlen(text.data) + 1, "/threading.py"))
        return false;
    const char *dot = strrchr(text.data, '.');
    snprintf(out, size, "%s", dot ? dot + 1 : text.data);
    return true;
}

static uint64_t attribute_of_self(const struct python_locks *locks, uint64_t frame,
                                  const char *name)
{
    const struct python_layout *layout = &locks->build->layout;
    locks->memory->failed = false;
    return python_attribute(layout, locks->memory,
                            python_frame_slot(locks->memory, frame + layout->frame.locals, 0),
                            &(struct python_key){ .name = name });
}

bool python_locks_awaits_thread(const struct python_locks *locks, uint64_t frame)
{
    char name[32];
    return in_threading(locks, frame, name, sizeof(name)) &&
           (text_equal(name, "wait") || text_equal(name, "join") ||
            text_equal(name, "_wait_for_tstate_lock") || text_equal(name, "_shutdown"));
}

uint64_t python_locks_released(const struct python_locks *locks, uint64_t frame)
{
    char name[32];
    return in_threading(locks, frame, name, sizeof(name)) && text_equal(name, "wait")
               ? attribute_of_self(locks, frame, "_lock")
               : 0;
}

struct holding {
    struct python_locks *locks;
    uint64_t pthread, released;
};

static void note_holder(void *context, uint64_t lock)
{
    const struct holding *holding = context;
    uint64_t other = map_number(&holding->locks->holders, lock);
    if (lock != holding->released)
        map_set_number(&holding->locks->holders, lock,
                       other && other != holding->pthread ? SEVERAL : holding->pthread);
}

uint64_t python_locks_holder(struct python_locks *locks, uint64_t lock)
{
    const struct python_layout *layout = &locks->build->layout;
    for (size_t i = 0; !locks->knows_holders && i < locks->index->by_pthread.count; i++) {
        const struct python_thread *thread = &locks->index->by_pthread.items[i];
        uint64_t frame = python_innermost_frame(layout, locks->memory, thread->state);
        struct holding holding = { locks, thread->pthread ?: SEVERAL,
                                   python_locks_released(locks, frame) };
        for (int depth = 0; frame && depth < MAX_FRAMES; depth++, frame = caller_of(locks, frame))
            python_frame_holds(layout, locks->memory, frame, note_holder, &holding);
    }
    locks->knows_holders = true;
    uint64_t holder = map_number(&locks->holders, lock);
    return holder == SEVERAL ? 0 : holder;
}

/* A lock points to a semaphore, which is the futex. From 3.13 or 3.14 on it holds a PyMutex, whose
 * waiters each have a semaphore on their stack. */
static bool is_awaited(const struct python_locks *locks, const struct sample *sample,
                       uint64_t object, bool *is_recursive)
{
    const struct python_layout *layout = &locks->build->layout;
    uint64_t futex = sample_argument(sample, 0), inner = object + layout->object.head;
    char type[PYTHON_TYPE_NAME_BYTES];
    /* Most words lead to no lock, so their pages are not worth fetching. */
    uint64_t word = 0;
    remote_read_some(locks->memory, inner, &word, sizeof(word));
    if ((interpreter_on_sampled_stack(sample, futex) ? (uint8_t)word != MUTEX_HAS_WAITERS
                                                     : word != futex) ||
        !python_type_name(layout, locks->memory, object, type))
        return false;
    *is_recursive = text_equal(type, "_thread.RLock");
    return *is_recursive || text_equal(type, "_thread.lock");
}

/* The C functions that wait keep the object, or its mutex, in their frames. */
uint64_t python_locks_awaited(const struct python_locks *locks, const struct sample *sample,
                              struct mappings *code, bool *is_recursive)
{
    struct cursor stack =
        cursor_over(sample_stack(sample), MIN(sample->stack_bytes, SEARCHED_STACK_BYTES));
    bool has_mutex = interpreter_on_sampled_stack(sample, sample_argument(sample, 0));
    while (cursor_left(&stack)) {
        uint64_t word = cursor_u64(&stack);
        uint64_t object = word - (has_mutex ? locks->build->layout.object.head : 0);
        if (word > REMOTE_PAGE_BYTES && word % 8 == 0 && word != sample_argument(sample, 0) &&
            !(code && mappings_find(code, word)) && !interpreter_on_sampled_stack(sample, word) &&
            is_awaited(locks, sample, object, is_recursive))
            return object;
    }
    return 0;
}

static uint64_t key_in_globals(const struct python_locks *locks, uint64_t frame, uint64_t lock)
{
    const struct python_layout *layout = &locks->build->layout;
    struct code_position position;
    if (!python_frame_position(layout, locks->memory, frame, &position))
        return 0;
    struct python_items items = python_dict_items(
        layout, locks->memory, remote_u64(locks->memory, frame + layout->frame.globals));
    for (uint64_t i = 0; i < items.count; i++)
        if (python_item_value(&items, locks->memory, i) == lock)
            return python_item_key(&items, locks->memory, i);
    return 0;
}

static void name_lock(struct python_locks *locks, uint64_t frame, bool is_recursive,
                      struct wait *out)
{
    uint64_t key = map_number(&locks->global_keys, out->lock);
    for (int i = 0; frame && !key && i < NAMING_FRAMES; i++, frame = caller_of(locks, frame))
        key = key_in_globals(locks, frame, out->lock);
    map_set_number(&locks->global_keys, out->lock, key ?: 1);
    AUTO(buffer_release) struct buffer name = { 0 };
    if (key > 1 && python_text_add(&locks->build->layout, locks->memory, key, &name))
        WAIT_DESCRIBE(out, "%s", name.data);
    else
        WAIT_DESCRIBE(out, "threading.%s at 0x%" PRIx64, is_recursive ? "RLock" : "Lock",
                      out->lock);
}

/* The GIL is the only futex within _PyRuntime. It notes the state that took it last. */
static bool explain_gil(const struct python_locks *locks, uint64_t futex, struct wait *out)
{
    const struct python_layout *layout = &locks->build->layout;
    if (futex - locks->build->runtime >= locks->build->runtime_bytes)
        return false;
    WAIT_DESCRIBE(out, "GIL");
    out->lock = locks->build->runtime;
    out->polls = true;
    uint64_t interpreter = python_main_interpreter(locks->build, locks->memory);
    for (uint64_t at = futex & ~7ULL; !out->owner && futex - at <= GIL_HOLDER_BYTES; at -= 8) {
        uint64_t state = remote_u64(locks->memory, at);
        if (state && remote_u64(locks->memory, state + layout->thread.interpreter) == interpreter)
            out->owner = remote_u64(locks->memory, state + layout->thread.pthread);
    }
    return true;
}

static bool explain_join(const struct python_locks *locks, uint64_t frame, struct wait *out)
{
    char name[32];
    if (!in_threading(locks, frame, name, sizeof(name)))
        return false;
    bool joins = text_equal(name, "join") || text_equal(name, "_wait_for_tstate_lock");
    if (!joins && !text_equal(name, "_shutdown"))
        return false;
    WAIT_DESCRIBE(out, WAITS_FOR_THREAD);
    /* An int has 30 bits in each digit, and so a pthread_t has two. */
    uint64_t number = joins ? attribute_of_self(locks, frame, "_ident") : 0;
    uint64_t digits = number + locks->build->layout.object.head + sizeof(uint64_t);
    if (number)
        out->owner = remote_u32(locks->memory, digits) |
                     (uint64_t)remote_u32(locks->memory, digits + sizeof(uint32_t)) << 30;
    return true;
}

void python_locks_explain(struct python_locks *locks, const struct walk *walk, uint64_t state,
                          struct wait *out)
{
    const struct sample *sample = walk->sample;
    const struct python_layout *layout = &locks->build->layout;
    out->self = state ? remote_u64(locks->memory, state + layout->thread.pthread) : 0;
    if (!(sample->flags & SAMPLE_OF_BLOCKED) || sample->system_call != SYS_futex ||
        explain_gil(locks, sample_argument(sample, 0), out) || !state)
        return;
    uint64_t frame = python_innermost_frame(layout, locks->memory, state);
    out->is_timed = sample_argument(sample, 3);
    if (explain_join(locks, frame, out))
        return;
    bool is_recursive = false;
    uint64_t lock = python_locks_awaited(locks, sample, &walk->process->mappings, &is_recursive);
    char name[32];
    /* Each waiter of a Condition has a lock of its own, that nobody holds. It need not be found. */
    if (!(lock && is_recursive) && in_threading(locks, frame, name, sizeof(name)) &&
        text_equal(name, "wait")) {
        WAIT_DESCRIBE(out, WAITS_FOR_CONDITION);
        return;
    }
    if (!lock)
        return;
    out->lock = lock;
    if (is_recursive)
        out->owner = remote_u64(locks->memory, lock + layout->object.head + sizeof(uint64_t));
    name_lock(locks, frame, is_recursive, out);
}
