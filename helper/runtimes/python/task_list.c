#include "runtimes/python/task_list.h"

#include "runtimes/python/objects.h"

#include <sys/param.h>

enum {
    MAX_SLOTS = 8 * MAX_TASKS,
    SET_ENTRY_BYTES = 16,
    MAX_THREADS = 1 << 18,
    MAX_BASES = 8,
    /* No header declares a TaskObj. Its future, coroutine, name, context and link are in a row. */
    MAX_TASK_BYTES = 256,
    FUTURE_BEFORE_COROUTINE = 8,
    LINK_AFTER_COROUTINE = 24,
    /* Nor a FutureObj. These are counted from the end of its head. */
    FUTURE_FIRST_CALLBACK = 8,
    FUTURE_MORE_CALLBACKS = 24,
};

void python_members_add(const struct python_layout *layout, struct remote *memory,
                        uint64_t container, python_object_list *out)
{
    uint64_t items = 0, count = 0, stride = sizeof(uint64_t);
    if (python_type_is(layout, memory, container, "set")) {
        items = remote_u64(memory, container + layout->set.table);
        count = remote_u64(memory, container + layout->set.mask) + 1;
        stride = SET_ENTRY_BYTES;
    } else if (python_type_is(layout, memory, container, "list")) {
        count = remote_u64(memory, container + layout->object.head);
        items = remote_u64(memory, container + layout->object.head + sizeof(count));
    }
    /* At once, as it may change. */
    size_t size = MIN(count, MAX_SLOTS) * stride;
    AUTO(free) uint64_t *words = xmalloc(size + 1);
    size = size ? remote_read_some(memory, items, words, size) : 0;
    for (size_t at = 0; at + stride <= size && out->count < MAX_TASKS; at += stride) {
        const uint64_t *entry = words + at / sizeof(*words);
        /* A member that was removed leaves a hash of -1. */
        if (*entry && (stride != SET_ENTRY_BYTES || entry[1] != UINT64_MAX))
            *ARRAY_PUSH(out) = *entry;
    }
}

static uint64_t find_weak_set(struct python_task_list *list, uint64_t interpreter)
{
    const struct python_layout *layout = &list->build->layout;
    struct remote *memory = list->memory;
    uint64_t modules = remote_u64(memory, interpreter + layout->lists.modules);
    if (!python_type_is(layout, memory, modules, "dict"))
        return 0;
    uint64_t count = python_dict_items(layout, memory, modules).count;
    if (count == list->modules_searched)
        return 0;
    uint64_t module = python_dict_find(layout, memory, modules, "asyncio.tasks");
    list->modules_searched = module ? 0 : count;
    uint64_t globals = module ? remote_u64(memory, module + layout->object.head) : 0;
    return globals ? python_dict_find(layout, memory, globals, "_scheduled_tasks")
                         ?: python_dict_find(layout, memory, globals, "_all_tasks")
                   : 0;
}

static bool is_coroutine(const struct python_task_list *list, uint64_t object)
{
    return python_type_is(&list->build->layout, list->memory, object, "coroutine");
}

/* The object's type or that one of its bases which has that name, or 0. */
static uint64_t base_named(const struct python_task_list *list, uint64_t object, const char *wanted)
{
    const struct python_layout *layout = &list->build->layout;
    uint64_t type = remote_u64(list->memory, object + layout->object.type);
    for (int i = 0; type && i < MAX_BASES; i++) {
        char name[PYTHON_TYPE_NAME_BYTES];
        if (remote_string(list->memory, remote_u64(list->memory, type + layout->type.name), name,
                          sizeof(name)) &&
            strcmp(name, wanted) == 0)
            return type;
        type = remote_u64(list->memory, type + layout->type.base);
    }
    return 0;
}

static bool is_written_in_c(const struct python_task_list *list, uint64_t task)
{
    return base_named(list, task, "_asyncio.Task");
}

/* A future hands its callbacks to the loop as it finishes, and one of them is to wake the task. */
static bool has_finished(const struct python_task_list *list, uint64_t future)
{
    uint64_t members = future + list->build->layout.object.head;
    if (remote_u64(list->memory, members + FUTURE_FIRST_CALLBACK))
        return false;
    uint64_t more = remote_u64(list->memory, members + FUTURE_MORE_CALLBACKS);
    return base_named(list, future, "_asyncio.Future") &&
           (!more || !remote_u64(list->memory, more + list->build->layout.object.head));
}

/* It is the last that the task has: one that has finished may have another as its result. */
static void find_coroutine_offset(struct python_task_list *list, uint64_t task)
{
    const struct python_layout *layout = &list->build->layout;
    uint64_t size = remote_u64(list->memory,
                               base_named(list, task, "_asyncio.Task") + layout->type.object_size);
    for (uint32_t at = layout->object.head; at < MIN(size, MAX_TASK_BYTES); at += 8)
        if (is_coroutine(list, remote_u64(list->memory, task + at)))
            list->coroutine_offset = at;
}

/* A task that finishes is unlinked, and leads nowhere. */
static bool add_linked(struct python_task_list *list, uint64_t head, python_object_list *out)
{
    struct remote *memory = list->memory;
    uint64_t link = remote_u64(memory, head);
    for (; link && link != head && out->count < MAX_TASKS; link = remote_u64(memory, link)) {
        uint64_t coroutine_at = link - LINK_AFTER_COROUTINE;
        for (uint32_t at = 8; !list->coroutine_offset && at < MAX_TASK_BYTES; at += 8)
            if (is_written_in_c(list, coroutine_at - at))
                list->coroutine_offset = at;
        if (!list->coroutine_offset)
            return false;
        *ARRAY_PUSH(out) = coroutine_at - list->coroutine_offset;
    }
    return link;
}

static bool add_weakly_held(struct python_task_list *list, python_object_list *out)
{
    const struct python_layout *layout = &list->build->layout;
    struct remote *memory = list->memory;
    memory->failed = false;
    uint64_t set =
        python_attribute(layout, memory, list->weak_set, &(struct python_key){ .name = "data" });
    uint64_t table = remote_u64(memory, set + layout->set.table);
    size_t first = out->count;
    python_members_add(layout, memory, set, out);
    remote_forget(memory, memory->fd);
    bool has_moved = remote_u64(memory, set + layout->set.table) != table;
    for (size_t i = first; i < out->count; i++)
        out->items[i] = remote_u64(memory, out->items[i] + layout->object.head);
    return set && !has_moved;
}

bool python_task_list_read(struct python_task_list *list, python_object_list *out)
{
    const struct python_layout *layout = &list->build->layout;
    struct remote *memory = list->memory;
    uint64_t interpreter = python_main_interpreter(list->build, memory);
    if (interpreter && !list->weak_set)
        list->weak_set = find_weak_set(list, interpreter);
    if (!interpreter || !list->weak_set)
        return true;
    bool is_whole = add_weakly_held(list, out);
    uint64_t state = remote_u64(memory, interpreter + layout->lists.first_thread);
    for (int i = 0; layout_has(layout->thread.tasks) && state && i < MAX_THREADS; i++) {
        is_whole &= add_linked(list, state + layout->thread.tasks, out);
        state = remote_u64(memory, state + layout->thread.next);
    }
    return is_whole;
}

bool python_task_read(struct python_task_list *list, uint64_t task, struct python_task *out)
{
    const struct python_layout *layout = &list->build->layout;
    struct remote *memory = list->memory;
    if (!is_written_in_c(list, task)) {
        if (python_type_is(layout, memory, task, "NoneType"))
            return false;
        memory->failed = false;
        out->coroutine =
            python_attribute(layout, memory, task, &(struct python_key){ .name = "_coro" });
        out->future =
            python_attribute(layout, memory, task, &(struct python_key){ .name = "_fut_waiter" });
        out->future = python_type_is(layout, memory, out->future, "NoneType") ? 0 : out->future;
        return out->coroutine;
    }
    if (!list->coroutine_offset)
        find_coroutine_offset(list, task);
    if (!list->coroutine_offset)
        return false;
    out->coroutine = remote_u64(memory, task + list->coroutine_offset);
    out->future = remote_u64(memory, task + list->coroutine_offset - FUTURE_BEFORE_COROUTINE);
    out->future = out->future && has_finished(list, out->future) ? 0 : out->future;
    return out->coroutine;
}
