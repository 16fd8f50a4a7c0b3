#include "runtimes/hotspot/lock_reader.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    STACK_PIECE_BITS = 16,
    NOTED_TOP_PIECES = 2,
    THREAD_NOTES = 1 << 15,
    CLASS_NOTES = 64,
    MOST_SEARCHED_THREADS = 1 << 15,
    NEWEST_THREADS = 32,
    MAX_SUPERCLASSES = 16,
    MAX_LOCK_STACK = 8,
    CLASS_NAME_BYTES = 200,

    FIRST_WITH_HANDLES = 16,
    FIRST_WITH_OWNER_IDS = 24,
    ANONYMOUS_OWNER = 1,
    OF_MIRROR = 1, /* in a class's address: the lock is the class itself */
};

/* What a class is when a thread parks for one of its objects. It goes in its address's low bits. */
enum blocker {
    NAMED_AS_LOCK = 1 << 0,
    HAS_OWNER = 1 << 1,
    HAS_READERS = 1 << 2,
    BLOCKER_BITS = 7,
};

struct java_locks {
    struct java_threads *threads;
    _Atomic bool is_ready; /* and the fields up to the notes no longer change */
    struct vm vm;
    struct heap heap;
    struct vm_field list, list_length, list_items, first, next;
    struct vm_field stack_base, stack_size, object, virtual_object, entered, awaited, lock_stack;
    struct vm_field lock_stack_top, lock_stack_base, owner, stack_locker, monitor_object;
    uint32_t blocker_at, number_at, mirrored_at;
    uint32_t holder_at, status_at; /* from 19 on, a thread's status is in its holder */

    _Atomic uint32_t owner_at;
    /* By a piece of a stack: its JavaThread, or else an odd number that tells which thread had
     * none, in which list of them. */
    _Atomic uint64_t thread_notes[THREAD_NOTES];
    _Atomic uint64_t class_notes[CLASS_NOTES];
};

struct java_locks *java_locks_new(struct java_threads *threads)
{
    struct java_locks *locks = xcalloc(1, sizeof(*locks));
    locks->threads = threads;
    return locks;
}

static void find_fields(struct java_locks *locks, const struct vm *vm)
{
    const struct vmstructs *structs = &vm->structs;
    locks->list = vmstructs_find(structs, "ThreadsSMRSupport::_java_thread_list");
    locks->list_length = vmstructs_find(structs, "ThreadsList::_length");
    locks->list_items = vmstructs_find(structs, "ThreadsList::_threads");
    locks->first = vmstructs_find(structs, "Threads::_thread_list");
    locks->next = java_thread_member(vm, "_next");
    locks->stack_base = java_thread_member(vm, "_stack_base");
    locks->stack_size = java_thread_member(vm, "_stack_size");
    locks->object = java_thread_member(vm, "_threadObj");
    locks->virtual_object = java_thread_member(vm, "_vthread");
    locks->entered = java_thread_member(vm, "_current_pending_monitor");
    locks->awaited = java_thread_member(vm, "_current_waiting_monitor");
    locks->lock_stack = java_thread_member(vm, "_lock_stack");
    locks->lock_stack_top = vmstructs_find(structs, "LockStack::_top");
    locks->lock_stack_base = vmstructs_find(structs, "LockStack::_base[0]");
    locks->owner = vmstructs_find(structs, "ObjectMonitor::_owner");
    locks->stack_locker = vmstructs_find(structs, "ObjectMonitor::_stack_locker");
    locks->monitor_object = vmstructs_find(structs, "ObjectMonitor::_object");
    locks->mirrored_at = vm_read_named(vm, 0, "java_lang_Class::_klass_offset");
}

void java_locks_prepare(struct java_locks *locks)
{
    if (locks->is_ready)
        return;
    struct objects *objects = locks->threads->objects;
    java_threads_read(locks->threads);
    /* The heap is laid out only by the time that the VM has a second thread. */
    if (locks->threads->all.count < 2)
        return;
    objects_open(objects);
    uint64_t thread = java_threads_object(locks->threads, locks->threads->all.items[0]);
    uint64_t blocker = objects_field(objects, thread, "parkBlocker"),
             number = objects_field(objects, thread, "tid");
    uint64_t holder = objects_reference(objects, thread, "holder"),
             status = objects_field(objects, holder ?: thread, "threadStatus");
    if (!blocker || !number || !status)
        return;
    locks->holder_at = holder ? objects_field(objects, thread, "holder") - thread : 0;
    locks->status_at = status - (holder ?: thread);
    locks->vm = *objects->vm;
    locks->heap = objects->heap;
    locks->blocker_at = blocker - thread;
    locks->number_at = number - thread;
    find_fields(locks, objects->vm);
    locks->is_ready = true;
}

static _Atomic uint64_t *thread_note(struct java_locks *locks, uint64_t address)
{
    uint64_t hash = (address >> STACK_PIECE_BITS) * 0x9e3779b97f4a7c15ULL;
    return &locks->thread_notes[(hash >> 32) % THREAD_NOTES];
}

/* Notes the thread for its later samples too. */
static bool has_stack_at(struct java_locks *locks, struct remote *memory, uint64_t thread,
                         uint64_t sp)
{
    uint64_t base = vm_read(memory, thread, locks->stack_base);
    for (uint64_t i = 0; i < NOTED_TOP_PIECES; i++)
        *thread_note(locks, base - 1 - (i << STACK_PIECE_BITS)) = thread;
    return sp < base && base - sp <= vm_read(memory, thread, locks->stack_size);
}

/* The newest threads are the likeliest to have no note. */
static uint64_t search_threads(struct java_locks *locks, struct remote *memory, uint64_t sp,
                               uint32_t most)
{
    uint64_t list = vm_read(memory, 0, locks->list);
    uint32_t count = list ? vm_read(memory, list, locks->list_length) : 0;
    uint64_t items = list ? vm_read(memory, list, locks->list_items) : 0;
    for (uint64_t i = 1; i <= MIN(count, most) && !memory->failed; i++) {
        uint64_t thread = remote_u64(memory, items + (count - i) * sizeof(thread));
        if (has_stack_at(locks, memory, thread, sp))
            return thread;
    }
    uint64_t thread = list ? 0 : vm_read(memory, 0, locks->first);
    for (size_t i = 0; thread && i < most; i++) {
        if (has_stack_at(locks, memory, thread, sp))
            return thread;
        thread = vm_read(memory, thread, locks->next);
    }
    return 0;
}

static uint64_t thread_of(struct java_locks *locks, const struct sample *sample,
                          struct remote *memory)
{
    uint64_t sp = sample->user.value[REGISTER_SP], noted = *thread_note(locks, sp);
    if (noted && noted % 2 == 0 && has_stack_at(locks, memory, noted, sp))
        return noted;
    memory->failed = false;
    /* A thread runs before it is listed. One that the VM keeps for itself never will be. */
    uint64_t list = vm_read(memory, 0, locks->list.bytes ? locks->list : locks->first);
    uint64_t length = locks->list.bytes ? vm_read(memory, list, locks->list_length) : 0;
    uint64_t none = (uint64_t)sample->tid << 32 | (uint32_t)(list + 2 * length) | 1;
    if (noted == none)
        return 0;
    bool had_none = noted % 2 && noted >> 32 == none >> 32;
    uint64_t thread =
        search_threads(locks, memory, sp, had_none ? NEWEST_THREADS : MOST_SEARCHED_THREADS);
    if (thread || !memory->failed)
        *thread_note(locks, sp) = thread ?: none;
    return thread;
}

static uint64_t referred_to(const struct java_locks *locks, struct remote *memory, uint64_t holder,
                            struct vm_field field)
{
    if (!field.bytes)
        return 0;
    return locks->vm.version >= FIRST_WITH_HANDLES
               ? heap_handle(&locks->heap, memory, holder + field.place)
               : heap_root(&locks->heap, memory, holder + field.place);
}

static uint64_t alias_of_thread(const struct java_locks *locks, struct remote *memory,
                                uint64_t object)
{
    return object ? LOCK_ALIAS_OF_NUMBER(remote_u64(memory, object + locks->number_at)) : 0;
}

/* The objects that it has locked without a monitor. */
static void add_lock_stack(const struct java_locks *locks, struct remote *memory, uint64_t thread,
                           struct thread_locks *out)
{
    if (!locks->lock_stack.bytes)
        return;
    uint64_t stack = thread + locks->lock_stack.place, at = stack + locks->lock_stack_base.place;
    uint64_t top = thread + (uint32_t)vm_read(memory, stack, locks->lock_stack_top);
    for (int i = 0; i < MAX_LOCK_STACK && at < top; i++, at += sizeof(at))
        thread_locks_add_alias(out, remote_u64(memory, at));
}

static bool read_class_name(const struct vm *vm, uint64_t class, char out[CLASS_NAME_BYTES])
{
    return vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), out, CLASS_NAME_BYTES);
}

static unsigned sort_of_blocker(struct java_locks *locks, struct remote *memory, uint64_t class)
{
    _Atomic uint64_t *note = &locks->class_notes[(class >> 9) % CLASS_NOTES];
    uint64_t noted = *note;
    if ((noted & ~(uint64_t)BLOCKER_BITS) == class)
        return noted & BLOCKER_BITS;
    struct vm vm = locks->vm;
    vm.memory = memory;
    char name[CLASS_NAME_BYTES];
    if (!read_class_name(&vm, class, name))
        return 0;
    /* Such as ReentrantLock$NonfairSync. */
    name[strcspn(name, "$")] = '\0';
    unsigned sort =
        text_starts_with(name, "java/util/concurrent/locks/") && text_ends_with(name, "Lock")
            ? NAMED_AS_LOCK
            : 0;
    sort |= sort && !text_ends_with(name, "/ReentrantLock") ? HAS_READERS : 0;
    uint64_t super = class;
    for (int i = 0; i < MAX_SUPERCLASSES && super && read_class_name(&vm, super, name); i++) {
        if (text_ends_with(name, "/locks/AbstractOwnableSynchronizer")) {
            locks->owner_at = heap_field_offset(&vm, super, "exclusiveOwnerThread");
            sort |= locks->owner_at ? HAS_OWNER : 0;
        }
        super = vm_read_named(&vm, super, "Klass::_super");
    }
    *note = class | sort;
    return sort;
}

static void read_blocker(struct java_locks *locks, struct remote *memory, uint64_t blocker,
                         struct thread_locks *out)
{
    uint64_t class = heap_class_of(&locks->heap, memory, blocker);
    unsigned sort = class ? sort_of_blocker(locks, memory, class) : 0;
    bool is_owned =
        sort & HAS_OWNER && heap_reference(&locks->heap, memory, blocker + locks->owner_at);
    /* A latch or a semaphore is built as a lock is, but never has an owner. */
    if (!is_owned && !(sort & NAMED_AS_LOCK))
        return;
    out->awaited = lock_id_of(sort & HAS_OWNER ? LOCK_JAVA_SYNCHRONIZER : LOCK_OWNERLESS, blocker);
    out->detail = class;
    out->may_be_unowned = !is_owned && sort & HAS_READERS;
}

static void read_monitor(const struct java_locks *locks, struct remote *memory, uint64_t monitor,
                         struct thread_locks *out)
{
    uint64_t object = referred_to(locks, memory, monitor, locks->monitor_object);
    out->awaited = lock_id_of(LOCK_JAVA_MONITOR, monitor);
    out->detail = heap_class_of(&locks->heap, memory, object);
    struct vm vm = locks->vm;
    vm.memory = memory;
    char name[CLASS_NAME_BYTES];
    if (out->detail && read_class_name(&vm, out->detail, name) &&
        text_equal(name, "java/lang/Class"))
        out->detail = remote_u64(memory, object + locks->mirrored_at) | OF_MIRROR;
}

/* A thread that has been notified in wait() has to enter the monitor again. */
static uint64_t reentered_monitor(const struct java_locks *locks, struct remote *memory,
                                  uint64_t thread)
{
    uint64_t monitor = vm_read(memory, thread, locks->awaited);
    uint64_t object = monitor ? referred_to(locks, memory, thread, locks->object) : 0;
    if (object && locks->holder_at)
        object = heap_reference(&locks->heap, memory, object + locks->holder_at);
    return object && remote_u32(memory, object + locks->status_at) & JAVA_STATUS_BLOCKED ? monitor
                                                                                         : 0;
}

void java_locks_read_thread(struct java_locks *locks, const struct sample *sample,
                            struct remote *memory, struct thread_locks *out)
{
    uint64_t thread = locks->is_ready ? thread_of(locks, sample, memory) : 0;
    if (!thread)
        return;
    uint64_t object = referred_to(locks, memory, thread, locks->virtual_object)
                          ?: referred_to(locks, memory, thread, locks->object);
    out->stack_end = vm_read(memory, thread, locks->stack_base);
    out->stack_start = out->stack_end - vm_read(memory, thread, locks->stack_size);
    thread_locks_add_alias(out, thread);
    thread_locks_add_alias(out, alias_of_thread(locks, memory, object));
    add_lock_stack(locks, memory, thread, out);

    uint64_t monitor =
        vm_read(memory, thread, locks->entered) ?: reentered_monitor(locks, memory, thread);
    uint64_t blocker =
        object ? heap_reference(&locks->heap, memory, object + locks->blocker_at) : 0;
    if (monitor)
        read_monitor(locks, memory, monitor, out);
    else if (blocker)
        read_blocker(locks, memory, blocker, out);
}

uint64_t java_locks_read_owner(const struct java_locks *locks, struct remote *memory, lock_id lock)
{
    uint64_t address = lock_address(lock);
    if (lock_type_of(lock) == LOCK_JAVA_SYNCHRONIZER)
        return alias_of_thread(locks, memory,
                               heap_reference(&locks->heap, memory, address + locks->owner_at));
    if (lock_type_of(lock) != LOCK_JAVA_MONITOR)
        return 0;
    /* A lock that was taken before it had a monitor is known only to its holder's stack. */
    uint64_t owner = vm_read(memory, address, locks->owner);
    if (owner == ANONYMOUS_OWNER)
        return vm_read(memory, address, locks->stack_locker)
                   ?: referred_to(locks, memory, address, locks->monitor_object);
    return owner && locks->vm.version >= FIRST_WITH_OWNER_IDS ? LOCK_ALIAS_OF_NUMBER(owner) : owner;
}

void java_locks_add_name(const struct java_locks *locks, lock_id lock, uint64_t class,
                         struct buffer *out)
{
    char name[CLASS_NAME_BYTES];
    if (!read_class_name(&locks->vm, class & ~(uint64_t)OF_MIRROR, name))
        return;
    if (lock_type_of(lock) != LOCK_JAVA_MONITOR && text_starts_with(name, "java/"))
        name[strcspn(name, "$")] = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    buffer_printf(out, "%s%s", name, class & OF_MIRROR ? ".class" : "");
}
