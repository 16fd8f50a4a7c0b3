#include "runtimes/python/lock_reader.h"

#include "runtimes/native_locks.h"
#include "runtimes/python/held_locks.h"
#include "runtimes/python/objects.h"

#include <pthread.h>

enum {
    MAX_FRAMES = 256,
    MAX_INTERPRETERS = 16,
    LONGEST_INTERVAL_US = 100000000,
};

/* struct _gil_runtime_state, from its second member on. It has been so since 3.2. */
struct gil {
    uint64_t last_holder;
    int32_t is_locked;
    uint64_t switches;
    pthread_cond_t taken;
    pthread_mutex_t mutex;
    pthread_cond_t switched;
    pthread_mutex_t switch_mutex;
};

static bool is_thread_state(const struct python_build *build, struct remote *memory, uint64_t state)
{
    const struct python_layout *layout = &build->layout;
    uint64_t own = state ? remote_u64(memory, state + layout->thread.interpreter) : 0;
    uint64_t interpreter = remote_u64(memory, build->runtime + layout->lists.first_interpreter);
    for (int i = 0; own && interpreter && interpreter != own && i < MAX_INTERPRETERS; i++)
        interpreter = remote_u64(memory, interpreter + layout->lists.next_interpreter);
    return own && interpreter == own;
}

/* A thread waits for it on a word of its first condition variable. */
static uint64_t find_gil(const struct python_build *build, struct remote *memory, uint64_t futex)
{
    uint64_t last = (futex - offsetof(struct gil, taken)) & ~7ULL;
    for (uint64_t gil = last; gil > last - sizeof(pthread_cond_t); gil -= sizeof(gil)) {
        uint64_t interval = remote_u64(memory, gil - sizeof(interval));
        if (interval && interval <= LONGEST_INTERVAL_US &&
            remote_u32(memory, gil + offsetof(struct gil, is_locked)) <= 1 &&
            is_thread_state(build, memory, remote_u64(memory, gil)))
            return gil;
    }
    return 0;
}

static bool awaits_gil(struct python_lock_reader *reader, struct remote *memory,
                       struct futex_wait wait, struct thread_locks *out)
{
    uint64_t gil = reader->gil;
    if (wait.address - gil >= sizeof(struct gil))
        gil = wait.is_plain ? 0 : find_gil(reader->main->build, memory, wait.address);
    if (!gil)
        return false;
    reader->gil = gil;
    out->awaited = lock_id_of(LOCK_GIL, gil);
    return true;
}

static uint64_t hash_of(uint64_t first, uint64_t second)
{
    uint64_t hash = (first * 0x9e3779b97f4a7c15ULL ^ second) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

struct holding {
    struct python_lock_reader *reader;
    const struct python_locks *locks;
    uint64_t innermost;
    struct thread_locks *thread;
    bool found_any;
};

static void add_held(void *context, uint64_t object)
{
    struct holding *holding = context;
    uint64_t hash = hash_of(object, 0);
    holding->found_any = true;
    holding->reader->held_by_with[hash % PYTHON_LOCK_NOTES] = hash;
    if (object != python_locks_released(holding->locks, holding->innermost))
        thread_locks_add_alias(holding->thread, object);
}

/* A frame's place costs no read beyond the frame, and most places are within no `with`. */
static void add_held_locks(struct holding *holding)
{
    const struct python_layout *layout = &holding->reader->main->build->layout;
    struct remote *memory = holding->locks->memory;
    uint64_t frame = holding->innermost;
    for (int depth = 0; frame && depth < MAX_FRAMES; depth++) {
        uint64_t place = hash_of(remote_u64(memory, frame + layout->frame.code),
                                 remote_u32(memory, frame + layout->frame.instruction));
        _Atomic uint64_t *note = &holding->reader->plain_places[place % PYTHON_LOCK_NOTES];
        holding->found_any = false;
        if (*note != place)
            python_frame_holds(layout, memory, frame, add_held, holding);
        if (!holding->found_any)
            *note = place;
        frame = remote_u64(memory, frame + layout->frame.previous);
    }
}

static void read_awaited(struct python_lock_reader *reader, const struct python_locks *locks,
                         const struct sample *sample, uint64_t frame, struct thread_locks *out)
{
    bool is_recursive = false;
    uint64_t lock = python_locks_awaits_thread(locks, frame)
                        ? 0
                        : python_locks_awaited(locks, sample, NULL, &is_recursive);
    if (!lock)
        return;
    uint64_t hash = hash_of(lock, 0);
    out->awaited = lock_id_of(is_recursive ? LOCK_PYTHON_RECURSIVE : LOCK_PYTHON, lock);
    out->detail = remote_u64(locks->memory, frame + reader->main->build->layout.frame.globals);
    if (is_recursive)
        return;
    size_t note = hash % PYTHON_LOCK_NOTES;
    if (!python_frame_enters_with(&reader->main->build->layout, locks->memory, frame))
        reader->acquired[note] = hash;
    out->may_be_unowned = reader->held_by_with[note] != hash || reader->acquired[note] == hash;
    out->may_hide_holders = true;
}

void python_lock_read_thread(struct python_lock_reader *reader, const struct sample *sample,
                             struct remote *memory, struct thread_locks *out)
{
    const struct python_layout *layout = &reader->main->build->layout;
    struct captured_stack bounds = captured_stack_begin(NULL, memory, &(struct buffer){ 0 });
    struct python_states states = python_states_of(reader->main->build, reader->interpreter,
                                                   reader->main->index, sample, &bounds);
    uint64_t frame = states.count ? python_innermost_frame(layout, memory, states.items[0]) : 0;
    struct python_locks locks = { reader->main->build, .memory = memory };
    for (size_t i = 0; i < states.count; i++)
        thread_locks_add_alias(out, states.items[i]);
    if (states.count)
        thread_locks_add_alias(out, LOCK_ALIAS_OF_NUMBER(remote_u64(
                                        memory, states.items[0] + layout->thread.pthread)));
    add_held_locks(&(struct holding){ reader, &locks, frame, out, false });

    struct futex_wait wait;
    if (futex_wait_of(sample, memory, &wait) && !awaits_gil(reader, memory, wait, out) && frame)
        read_awaited(reader, &locks, sample, frame, out);
}

uint64_t python_lock_read_owner(const struct python_lock_reader *reader, struct remote *memory,
                                lock_id lock)
{
    uint64_t address = lock_address(lock);
    if (lock_type_of(lock) == LOCK_GIL)
        return remote_u32(memory, address + offsetof(struct gil, is_locked))
                   ? remote_u64(memory, address)
                   : 0;
    /* Whoever is within `with lock:` has the lock itself for an alias. */
    if (lock_type_of(lock) == LOCK_PYTHON)
        return address;
    uint64_t pthread =
        remote_u64(memory, address + reader->main->build->layout.object.head + sizeof(pthread));
    return pthread ? LOCK_ALIAS_OF_NUMBER(pthread) : 0;
}

void python_lock_add_name(const struct python_lock_reader *reader, lock_id lock, uint64_t globals,
                          struct buffer *out)
{
    const struct python_layout *layout = &reader->main->build->layout;
    if (lock_type_of(lock) == LOCK_GIL) {
        buffer_add_text(out, "GIL");
        return;
    }
    struct python_items items = python_dict_items(layout, reader->main->memory, globals);
    for (uint64_t i = 0; i < items.count; i++)
        if (python_item_value(&items, reader->main->memory, i) == lock_address(lock) &&
            python_text_add(layout, reader->main->memory,
                            python_item_key(&items, reader->main->memory, i), out))
            return;
    out->size = 0;
    buffer_add_text(out, lock_type_of(lock) == LOCK_PYTHON ? "threading.Lock" : "threading.RLock");
}
