#include "runtimes/hotspot/virtual_threads.h"

#include "base/text.h"
#include "runtimes/hotspot/frames.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    MAX_CLASSES = 1 << 16,
    MAX_STEPS = 16 * MAX_TASKS,
    MAX_SCOPES = 64,
    MAX_LOCK_STACK = 8,
    STATE_LIMIT = 64,
    STATE_SUSPENDED = 1 << 8, /* by a debugger */
    WAITER_MONITOR = 32,      /* in an ObjectWaiter, which the VM does not describe */
    TRIES = 3,
};

enum activity {
    UNTOLD, /* it has a carrier, has not started, or has ended */
    RUNNABLE,
    PARKED,
    PARKED_FOR_A_TIME,
    BLOCKED,
    WAITING,
    WAITING_FOR_A_TIME,
};

/* VirtualThread's constants, whose values and number change between versions. */
static const struct {
    const char *name;
    enum activity activity;
} states[] = {
    { "STARTED", RUNNABLE },
    { "RUNNABLE", RUNNABLE },
    { "UNPARKED", RUNNABLE },
    { "YIELDED", RUNNABLE },
    { "UNBLOCKED", RUNNABLE },
    { "PARKED", PARKED },
    { "TIMED_PARKED", PARKED_FOR_A_TIME },
    { "BLOCKED", BLOCKED },
    { "WAIT", WAITING },
    { "TIMED_WAIT", WAITING_FOR_A_TIME },
};

typedef ARRAY(uint64_t) object_list;

struct listing {
    struct virtual_threads *all;
    struct objects *objects;
    struct remote *memory;
    object_list found;
    struct map seen;
    size_t steps;
    uint8_t activities[STATE_LIMIT];
    uint32_t waiter_offset;
    struct buffer chunks;
};

/* All three are the boot loader's, as Continuation is. */
static void find_classes(struct virtual_threads *all, const struct vm *vm)
{
    uint64_t loader =
        vm_read_named(vm, all->continuations->continuation_class, "Klass::_class_loader_data");
    struct vm_field next = vmstructs_find(&vm->structs, "Klass::_next_link");
    uint64_t class = vm_read_named(vm, loader, "ClassLoaderData::_klasses");
    for (int i = 0; class && i < MAX_CLASSES; i++, class = vm_read(vm->memory, class, next)) {
        char name[2 * VM_LABEL_BYTES];
        if (!vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), name, sizeof(name)))
            break;
        if (text_equal(name, "java/lang/VirtualThread"))
            all->thread_class = class;
        else if (text_equal(name, "jdk/internal/vm/ThreadContainers"))
            all->registry_class = class;
        else if (text_equal(name, "jdk/internal/vm/ThreadContainers$RootContainer$"
                                  "TrackingRootContainer"))
            all->root_class = class;
    }
}

static uint64_t static_object(struct listing *listing, uint64_t class, const char *name)
{
    uint64_t field = objects_static_field(listing->objects, class, name);
    return field ? heap_reference(&listing->objects->heap, listing->memory, field) : 0;
}

/* Of a set that ConcurrentHashMap.newKeySet() made. While it grows, some are in its next table. */
static void add_members(struct listing *listing, uint64_t set, object_list *out)
{
    struct objects *objects = listing->objects;
    const struct heap *heap = &objects->heap;
    size_t step = heap_reference_bytes(heap);
    uint64_t map = objects_reference(objects, set, "map");
    const uint64_t tables[] = { objects_reference(objects, map, "table"),
                                objects_reference(objects, map, "nextTable") };
    object_list nodes = { 0 };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct heap_array bins = heap_array(heap, listing->memory, tables[i], step);
        for (size_t bin = 0; bin < bins.length && listing->steps++ < MAX_STEPS; bin++) {
            uint64_t node = heap_reference(heap, listing->memory, bins.items + bin * step);
            if (node)
                *ARRAY_PUSH(&nodes) = node;
        }
    }
    ARRAY_EACH (first, &nodes) {
        /* A bin that has become a tree also keeps its nodes in a list. */
        for (uint64_t node = objects_reference(objects, *first, "first") ?: *first;
             node && listing->steps++ < MAX_STEPS && out->count < MAX_TASKS;
             node = objects_reference(objects, node, "next")) {
            uint64_t key = objects_reference(objects, node, "key");
            if (key && !map_number(&listing->seen, key))
                *ARRAY_PUSH(out) = key;
            map_set_number(&listing->seen, key, 1);
        }
    }
    free(nodes.items);
}

/* Those of structured concurrency are known only to the thread that opened them. */
static void add_scopes(struct listing *listing, uint64_t thread)
{
    struct objects *objects = listing->objects;
    uint64_t scope = objects_reference(objects, thread, "headStackableScopes");
    for (int i = 0; scope && i < MAX_SCOPES; i++) {
        uint64_t container = objects_reference(objects, scope, "flock") ?: scope;
        add_members(listing, objects_reference(objects, container, "threads"), &listing->found);
        scope = objects_reference(objects, scope, "previous");
    }
}

static void find_threads(struct listing *listing)
{
    struct objects *objects = listing->objects;
    struct virtual_threads *all = listing->all;
    add_members(listing, static_object(listing, all->root_class, "VTHREADS"), &listing->found);
    object_list registry = { 0 };
    add_members(listing, static_object(listing, all->registry_class, "CONTAINER_REGISTRY"),
                &registry);
    ARRAY_EACH (reference, &registry) {
        uint64_t container = objects_reference(objects, *reference, "referent");
        add_members(listing,
                    objects_reference(objects, container, "threads")
                        ?: objects_reference(objects, container, "virtualThreads"),
                    &listing->found);
    }
    free(registry.items);
    ARRAY_EACH (java_thread, &all->threads->all)
        add_scopes(listing, java_threads_object(all->threads, *java_thread));
}

static enum activity activity_of(struct listing *listing, uint64_t thread)
{
    uint32_t state = objects_int(listing->objects, thread, "state") & ~STATE_SUSPENDED;
    return state < STATE_LIMIT ? listing->activities[state] : UNTOLD;
}

static void explain(struct listing *listing, uint64_t thread, enum activity activity,
                    struct wait *out)
{
    struct objects *objects = listing->objects;
    out->self = objects_long(objects, thread, "tid");
    objects_string(objects, objects_reference(objects, thread, "name"), out->name,
                   sizeof(out->name) - 24);
    size_t length = strlen(out->name);
    snprintf(out->name + length, sizeof(out->name) - length, "%s #%" PRIu64,
             length ? "" : "virtual thread", out->self);
    out->is_timed = activity == PARKED_FOR_A_TIME || activity == WAITING_FOR_A_TIME;
    uint64_t waiter = activity >= BLOCKED && listing->waiter_offset
                          ? remote_u64(listing->memory, thread + listing->waiter_offset)
                          : 0;
    if (waiter)
        java_threads_explain_monitor(listing->all->threads,
                                     remote_u64(listing->memory, waiter + WAITER_MONITOR),
                                     activity == BLOCKED, out);
    else if (activity == PARKED || activity == PARKED_FOR_A_TIME)
        java_threads_explain_parking(listing->all->threads, thread, out);
    if (!*out->what && activity == PARKED_FOR_A_TIME)
        WAIT_DESCRIBE(out, WAITS_FOR_TIMER);
}

/* Returns false if it changed while it was read. */
static bool add_thread(struct listing *listing, uint64_t thread, struct task_reader *reader)
{
    enum activity activity = activity_of(listing, thread);
    if (activity == UNTOLD)
        return true;
    uint64_t continuation = objects_reference(listing->objects, thread, "cont");
    struct walk *walk = task_reader_begin(reader);
    listing->chunks.size = 0;
    /* One that has yet to run has no frames. */
    bool has_frames = objects_reference(listing->objects, continuation, "tail");
    if (has_frames
            ? !continuations_copy_chunks(listing->all->continuations, listing->memory, continuation,
                                         reader->stack_room, &listing->chunks) ||
                  !frames_add_chunks(listing->all->places,
                                     cursor_over(listing->chunks.data, listing->chunks.size),
                                     walk) ||
                  walk->miss || !walk->frames.count
            : activity != RUNNABLE)
        return false;
    struct wait wait = { 0 };
    if (reader->wants_waits)
        explain(listing, thread, activity, &wait);
    reader->add(reader, &wait, activity == RUNNABLE);
    return true;
}

static void read_states(struct listing *listing)
{
    uint64_t class = listing->all->thread_class;
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        uint64_t field = objects_static_field(listing->objects, class, states[i].name);
        uint32_t state = field ? remote_u32(listing->memory, field) : 0;
        if (state && state < STATE_LIMIT)
            listing->activities[state] = states[i].activity;
    }
    listing->waiter_offset = heap_field_offset(listing->objects->vm, class, NULL);
}

static uint64_t collections(const struct vm *vm)
{
    remote_forget(vm->memory, vm->memory->fd);
    return (uint32_t)vm_read_named(vm, vm_read_named(vm, 0, "Universe::_collectedHeap"),
                                   "CollectedHeap::_total_collections");
}

static void add_threads(struct listing *listing, struct task_reader *reader)
{
    const struct heap *heap = &listing->objects->heap;
    for (size_t i = 0; i < listing->found.count; i++) {
        uint64_t thread = listing->found.items[i];
        /* An executor may have platform threads too. */
        if (heap_class_of(heap, listing->memory, thread) != listing->all->thread_class) {
            reader->unreadable += !objects_field(listing->objects, thread, "eetop");
            continue;
        }
        add_scopes(listing, thread);
        int tries = 0;
        for (; tries < TRIES && !add_thread(listing, thread, reader); tries++)
            remote_forget(listing->memory, listing->memory->fd);
        reader->unreadable += tries == TRIES;
    }
}

void virtual_threads_forget(struct virtual_threads *all)
{
    all->knows_holders = false;
    map_release(&all->holders);
}

/* From Java 24 on a thread takes its lock stack along, at the start of its chunk. The references
 * there are compressed once the collector of garbage has been through the chunk. */
static void note_held_locks(struct listing *listing, uint64_t thread, uint32_t size_offset)
{
    struct objects *objects = listing->objects;
    uint64_t chunk = objects_reference(objects, objects_reference(objects, thread, "cont"), "tail");
    uint8_t count = chunk && size_offset ? remote_u8(listing->memory, chunk + size_offset) : 0;
    for (size_t i = 0; i < MIN(count, MAX_LOCK_STACK); i++) {
        uint64_t slot = chunk + listing->all->continuations->at.stack + i * sizeof(slot);
        uint64_t id = objects_long(objects, thread, "tid");
        if (!id)
            return;
        map_set_number(&listing->all->holders, remote_u64(listing->memory, slot), id);
        map_set_number(&listing->all->holders,
                       heap_reference(&objects->heap, listing->memory, slot), id);
    }
}

uint64_t virtual_threads_holder(struct virtual_threads *all, uint64_t object)
{
    struct objects *objects = all->threads->objects;
    if (all->knows_holders)
        return map_number(&all->holders, object);
    if (!all->thread_class || !all->registry_class)
        find_classes(all, objects->vm);
    struct listing listing = { all, objects, .memory = objects->vm->memory };
    find_threads(&listing);
    uint32_t size_offset = heap_field_offset(objects->vm, all->continuations->chunk_class, NULL);
    for (size_t i = 0; i < listing.found.count; i++) {
        add_scopes(&listing, listing.found.items[i]);
        note_held_locks(&listing, listing.found.items[i], size_offset);
    }
    free(listing.found.items);
    map_release(&listing.seen);
    all->knows_holders = true;
    return map_number(&all->holders, object);
}

void virtual_threads_list(struct virtual_threads *all, struct task_reader *reader)
{
    struct objects *objects = all->threads->objects;
    const struct vm *vm = objects->vm;
    if (!all->thread_class || !all->registry_class)
        find_classes(all, vm);
    if (!all->thread_class)
        return;
    struct listing listing = { all, objects, .memory = vm->memory };
    read_states(&listing);
    /* A collection of garbage moves the sets. */
    for (uint64_t tries = 0, before = UINT64_MAX, after = collections(vm);
         before != after && tries < TRIES; tries++) {
        listing.found.count = listing.steps = 0;
        map_release(&listing.seen);
        before = after;
        find_threads(&listing);
        after = collections(vm);
        reader->hidden = before == after ? NULL : "the JVM kept moving them to collect garbage";
    }
    if (all->registry_class && !all->root_class)
        reader->hidden = "the JVM was started with -Djdk.trackAllThreads=false";
    add_threads(&listing, reader);
    free(listing.found.items);
    map_release(&listing.seen);
    buffer_release(&listing.chunks);
}
