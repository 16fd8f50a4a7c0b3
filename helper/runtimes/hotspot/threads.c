#include "runtimes/hotspot/threads.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    MAX_THREADS = 1 << 18,
    MAX_LOCK_STACK = 8,
    CLASS_NAME_BYTES = 150,

    FIRST_WITH_HANDLES = 16,
    FIRST_WITH_OWNER_IDS = 24,
    ANONYMOUS_OWNER = 1,
};

struct vm_field java_thread_member(const struct vm *vm, const char *name)
{
    char whole[VM_LABEL_BYTES];
    snprintf(whole, sizeof(whole), "JavaThread::%s", name);
    struct vm_field field = vmstructs_find(&vm->structs, whole);
    return field.bytes ? field : vmstructs_find(&vm->structs, whole + strlen("Java"));
}

void java_threads_release(struct java_threads *threads)
{
    free(threads->all.items);
    map_release(&threads->of_tid);
}

void java_threads_read(struct java_threads *threads)
{
    const struct vm *vm = threads->objects->vm;
    struct remote *memory = vm->memory;
    threads->all.count = 0;
    map_release(&threads->of_tid);
    uint64_t list = vm_read_named(vm, 0, "ThreadsSMRSupport::_java_thread_list");
    uint32_t count = list ? vm_read_named(vm, list, "ThreadsList::_length") : 0;
    uint64_t items = list ? vm_read_named(vm, list, "ThreadsList::_threads") : 0;
    for (size_t i = 0; i < MIN(count, MAX_THREADS) && !memory->failed; i++)
        *ARRAY_PUSH(&threads->all) = remote_u64(memory, items + i * sizeof(items));
    for (uint64_t thread = list ? 0 : vm_read_named(vm, 0, "Threads::_thread_list");
         thread && threads->all.count < MAX_THREADS;
         thread = vm_read_named(vm, thread, "JavaThread::_next"))
        *ARRAY_PUSH(&threads->all) = thread;

    struct vm_field system_part = java_thread_member(vm, "_osthread"),
                    tid = vmstructs_find(&vm->structs, "OSThread::_thread_id");
    ARRAY_EACH (thread, &threads->all)
        if (*thread)
            map_set_number(&threads->of_tid,
                           (uint32_t)vm_read(memory, vm_read(memory, *thread, system_part), tid),
                           *thread);
}

static uint64_t referred_to(const struct objects *objects, uint64_t holder, struct vm_field field)
{
    const struct vm *vm = objects->vm;
    if (!field.bytes)
        return 0;
    return vm->version >= FIRST_WITH_HANDLES
               ? heap_handle(&objects->heap, vm->memory, holder + field.place)
               : heap_root(&objects->heap, vm->memory, holder + field.place);
}

static uint64_t platform_thread(const struct java_threads *threads, uint64_t java_thread)
{
    return referred_to(threads->objects, java_thread,
                       java_thread_member(threads->objects->vm, "_threadObj"));
}

uint64_t java_threads_object(const struct java_threads *threads, uint64_t java_thread)
{
    return referred_to(threads->objects, java_thread,
                       java_thread_member(threads->objects->vm, "_vthread"))
               ?: platform_thread(threads, java_thread);
}

static bool has_in_lock_stack(const struct vm *vm, uint64_t java_thread, uint64_t object)
{
    struct vm_field stack = java_thread_member(vm, "_lock_stack");
    if (!stack.bytes || !object)
        return false;
    uint64_t at =
        java_thread + stack.place + vmstructs_find(&vm->structs, "LockStack::_base[0]").place;
    /* The top is counted from the start of the thread. */
    uint64_t top = java_thread + vm_read_named(vm, java_thread + stack.place, "LockStack::_top");
    for (int i = 0; i < MAX_LOCK_STACK && at < top; i++, at += sizeof(at))
        if (remote_u64(vm->memory, at) == object)
            return true;
    return false;
}

/* A lock that was taken before it had a monitor is known only to its holder's stack. */
static uint64_t owner_of(const struct java_threads *threads, uint64_t monitor, uint64_t object)
{
    const struct vm *vm = threads->objects->vm;
    uint64_t owner = vm_read_named(vm, monitor, "ObjectMonitor::_owner");
    if (!owner || (vm->version >= FIRST_WITH_OWNER_IDS && owner != ANONYMOUS_OWNER))
        return owner;
    uint64_t in_stack = vm_read_named(vm, monitor, "ObjectMonitor::_stack_locker") ?: owner;
    struct vm_field base = java_thread_member(vm, "_stack_base"),
                    size = java_thread_member(vm, "_stack_size");
    uint64_t holder = 0;
    ARRAY_EACH (thread, &threads->all)
        holder = *thread == owner ? owner : holder;
    for (size_t i = 0; !holder && i < threads->all.count; i++) {
        uint64_t thread = threads->all.items[i];
        if (in_stack == ANONYMOUS_OWNER
                ? has_in_lock_stack(vm, thread, object)
                : vm_read(vm->memory, thread, base) - in_stack <= vm_read(vm->memory, thread, size))
            holder = thread;
    }
    if (!holder && vm->version >= FIRST_WITH_OWNER_IDS && threads->find_parked_holder)
        return threads->find_parked_holder(threads->context, object);
    return holder ? objects_long(threads->objects, java_threads_object(threads, holder), "tid") : 0;
}

void java_threads_explain_monitor(const struct java_threads *threads, uint64_t monitor, bool enters,
                                  struct wait *out)
{
    struct objects *objects = threads->objects;
    uint64_t object = referred_to(objects, monitor,
                                  vmstructs_find(&objects->vm->structs, "ObjectMonitor::_object"));
    char class[CLASS_NAME_BYTES];
    if (!objects_class_name(objects, object, class, sizeof(class)))
        return;
    if (enters) {
        WAIT_DESCRIBE(out, "%s at 0x%" PRIx64, class, object);
        out->lock = monitor;
        out->owner = owner_of(threads, monitor, object);
        out->is_timed = false;
        out->polls = true;
    } else if (objects_field(objects, object, "eetop")) {
        /* This is how Thread.join() waits. */
        WAIT_DESCRIBE(out, WAITS_FOR_THREAD);
        out->owner = objects_long(objects, object, "tid");
    } else {
        WAIT_DESCRIBE(out, "notify() on a %s", class);
    }
}

void java_threads_explain_parking(const struct java_threads *threads, uint64_t thread,
                                  struct wait *out)
{
    struct objects *objects = threads->objects;
    uint64_t blocker = objects_reference(objects, thread, "parkBlocker");
    char class[CLASS_NAME_BYTES];
    if (!objects_class_name(objects, blocker, class, sizeof(class)))
        return;
    if (text_ends_with(class, "$ConditionObject")) {
        WAIT_DESCRIBE(out, WAITS_FOR_CONDITION);
        return;
    }
    /* Such as ReentrantLock$NonfairSync. */
    class[strcspn(class, "$")] = '\0';
    uint64_t owner = objects_reference(objects, blocker, "exclusiveOwnerThread");
    if (!owner && !text_ends_with(class, "Lock")) {
        WAIT_DESCRIBE(out, "a %s", class);
        return;
    }
    WAIT_DESCRIBE(out, "%s at 0x%" PRIx64, class, blocker);
    out->lock = blocker;
    out->owner = objects_long(objects, owner, "tid");
    out->held_by_readers =
        !owner && text_ends_with(class, "ReadWriteLock") && objects_int(objects, blocker, "state");
}

void java_threads_explain(const struct java_threads *threads, pid_t inner_tid, struct wait *out)
{
    struct objects *objects = threads->objects;
    const struct vm *vm = objects->vm;
    uint64_t java_thread = map_number(&threads->of_tid, inner_tid);
    if (!java_thread)
        return;
    uint64_t platform = platform_thread(threads, java_thread),
             current = java_threads_object(threads, java_thread);
    out->self = objects_long(objects, current, "tid");
    objects_string(objects, objects_reference(objects, platform, "name"), out->name,
                   sizeof(out->name));
    uint32_t status = objects_int(
        objects, objects_reference(objects, platform, "holder") ?: platform, "threadStatus");
    uint64_t entered = vm_read(vm->memory, java_thread,
                               java_thread_member(vm, "_current_pending_monitor")),
             awaited = vm_read(vm->memory, java_thread,
                               java_thread_member(vm, "_current_waiting_monitor"));
    out->is_timed = status & JAVA_STATUS_TIMED;
    /* One that has been notified has to enter the monitor again. */
    if (entered || awaited)
        java_threads_explain_monitor(threads, entered ?: awaited,
                                     entered || status & JAVA_STATUS_BLOCKED, out);
    else if (status & JAVA_STATUS_SLEEPING)
        WAIT_DESCRIBE(out, WAITS_FOR_TIMER);
    else if (status & JAVA_STATUS_PARKED)
        java_threads_explain_parking(threads, current, out);
    if (!*out->what && status & JAVA_STATUS_PARKED)
        WAIT_DESCRIBE(out, "unpark()");
}
