#include "runtimes/python/tasks.h"

#include "base/text.h"
#include "runtimes/python/code.h"
#include "runtimes/python/frames.h"
#include "runtimes/python/objects.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_AWAITS = 1024,
    MAX_AWAITERS = 64,
    TRIES = 3,
};

enum awaitable {
    AWAITABLE_OTHER = 1,
    AWAITABLE_COROUTINE, /* or a generator, which is laid out alike */
    AWAITABLE_WRAPPER,   /* its first member is one */
};

enum outcome {
    TASK_WAITS,
    TASK_IS_NOT_WAITING, /* it runs, or has finished */
    TASK_CHANGED,
};

/* By the innermost function, if that is asyncio's own. */
static const struct {
    const char *file, *function, *what;
} waits[] = {
    { "/tasks.py", "sleep", WAITS_FOR_TIMER },
    { "/locks.py", "acquire", "an asyncio lock or semaphore" },
    { "/locks.py", "wait", "an asyncio event or condition" },
    { "/queues.py", "get", "an item in a queue" },
    { "/queues.py", "put", "room in a queue" },
    { "/queues.py", "join", "a queue to be emptied" },
    { "/streams.py", "_wait_for_data", "input" },
    { "/streams.py", "_drain_helper", "its output to be taken" },
    { "/base_events.py", "serve_forever", "a connection" },
};

struct task {
    uint64_t address, future;
    size_t first_frame, frame_count; /* outermost first */
    struct task *awaiter;
    uint64_t argument; /* the first of its innermost function, if that is asyncio's */
    const char *what;
    bool awaits_tasks;
};

struct listing {
    struct python_task_list *list;
    const struct python_layout *layout;
    struct remote *memory;
    struct walk *walk;
    ARRAY(struct task) tasks;
    frame_list frames;
    struct map task_at, awaitable_of_type, frame_at;
};

static enum awaitable awaitable_of(struct listing *listing, uint64_t object)
{
    uint64_t type = object ? remote_u64(listing->memory, object + listing->layout->object.type) : 0;
    enum awaitable sort = map_number(&listing->awaitable_of_type, type);
    char name[PYTHON_TYPE_NAME_BYTES];
    if (sort)
        return sort;
    if (!python_type_name(listing->layout, listing->memory, object, name))
        return AWAITABLE_OTHER;
    sort = text_equal(name, "coroutine") || text_equal(name, "generator") ||
                   text_equal(name, "async_generator")
               ? AWAITABLE_COROUTINE
           : text_equal(name, "coroutine_wrapper") || text_equal(name, "async_generator_asend") ||
                   text_equal(name, "async_generator_athrow") || text_equal(name, "anext_awaitable")
               ? AWAITABLE_WRAPPER
               : AWAITABLE_OTHER;
    map_set_number(&listing->awaitable_of_type, type, sort);
    return sort;
}

/* 0 unless it is suspended, or has yet to start. */
static uint64_t frame_of(const struct listing *listing, uint64_t coroutine)
{
    const struct python_layout *layout = listing->layout;
    struct remote *memory = listing->memory;
    bool is_within = layout_has(layout->coroutine.state);
    uint64_t frame = coroutine + layout->coroutine.frame;
    frame = is_within ? frame : remote_u64(memory, frame);
    uint64_t state_at =
        is_within ? coroutine + layout->coroutine.state : frame + layout->frame.state;
    return frame && (int8_t)remote_u8(memory, state_at) < layout->coroutine.executing ? frame : 0;
}

/* What it awaits is its last operand, or from 3.15 on the one before. */
static uint64_t awaited_by(struct listing *listing, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = listing->layout;
    struct remote *memory = listing->memory;
    const uint64_t word = sizeof(uint64_t);
    bool is_old = layout_has(layout->frame.operands);
    uint64_t base =
        is_old ? remote_u64(memory, frame + layout->frame.operands) : frame + layout->frame.locals;
    uint64_t first =
        base + (is_old ? 0 : remote_u32(memory, code + layout->code.local_count) * word);
    uint64_t top = layout_has(layout->frame.top_pointer)
                       ? remote_u64(memory, frame + layout->frame.top_pointer)
                       : base + (int32_t)remote_u32(memory, frame + layout->frame.top_index) * word;
    uint64_t last = top > first ? python_frame_slot(memory, top - word, 0) : 0;
    return last < REMOTE_PAGE_BYTES && top > first + word
               ? python_frame_slot(memory, top - 2 * word, 0)
               : last;
}

static frame_id name_frame(struct listing *listing, struct code_position position)
{
    uint64_t key = XXH3_64bits(&position, sizeof(position));
    frame_id frame = map_number(&listing->frame_at, key);
    if (frame)
        return frame;
    struct python_code code = { listing->layout, listing->memory, position.code,
                                listing->list->build->code_type };
    AUTO(buffer_release) struct buffer text = { 0 };
    struct source_frame source = { 0 };
    listing->memory->failed = false;
    if (!python_code_describe(&code, &text, &source.first_line))
        return 0;
    source.name = text.data;
    source.file = text.data + strlen(text.data) + 1;
    source.line = python_code_line(&code, position.instruction);
    frame = walk_script_frame(listing->walk, source, false);
    map_set_number(&listing->frame_at, key, frame);
    return frame;
}

static void note_innermost(struct listing *listing, uint64_t frame, struct task *task)
{
    const struct function *function =
        &frame_table_get(listing->walk->table, listing->frames.items[listing->frames.count - 1])
             ->function;
    if (!function->file || !strstr(function->file, "/asyncio/"))
        return;
    task->argument = python_frame_slot(listing->memory, frame + listing->layout->frame.locals, 0);
    const char *dot = strrchr(function->name, '.');
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (text_ends_with(function->file, waits[i].file) &&
            text_equal(dot ? dot + 1 : function->name, waits[i].function))
            task->what = waits[i].what;
    if (text_ends_with(function->file, "/taskgroups.py")) {
        listing->memory->failed = false;
        task->argument = python_attribute(listing->layout, listing->memory, task->argument,
                                          &(struct python_key){ .name = "_tasks" });
    } else if (!text_ends_with(function->file, "/tasks.py")) {
        task->argument = 0;
    }
}

static enum outcome read_awaits(struct listing *listing, struct task *task)
{
    struct python_task parts;
    listing->frames.count = task->first_frame;
    if (!python_task_read(listing->list, task->address, &parts))
        return TASK_IS_NOT_WAITING;
    task->future = parts.future;
    uint64_t innermost = 0, object = parts.coroutine;
    for (int i = 0; i < MAX_AWAITS && awaitable_of(listing, object) != AWAITABLE_OTHER; i++) {
        if (awaitable_of(listing, object) == AWAITABLE_WRAPPER) {
            object = remote_u64(listing->memory, object + listing->layout->object.head);
            continue;
        }
        uint64_t frame = frame_of(listing, object);
        if (!frame)
            return innermost ? TASK_CHANGED : TASK_IS_NOT_WAITING;
        struct code_position position;
        python_frame_position(listing->layout, listing->memory, frame, &position);
        frame_id name = name_frame(listing, position);
        if (!name)
            return TASK_CHANGED;
        *ARRAY_PUSH(&listing->frames) = name;
        innermost = frame;
        object = awaited_by(listing, frame, position.code);
    }
    task->frame_count = listing->frames.count - task->first_frame;
    /* A coroutine that is not Python's own, such as Cython's, has no frames. */
    if (!innermost)
        return parts.future ? TASK_WAITS : TASK_IS_NOT_WAITING;
    note_innermost(listing, innermost, task);
    return TASK_WAITS;
}

static void read_tasks(struct listing *listing, struct task_reader *reader)
{
    python_object_list found = { 0 };
    bool is_whole = false;
    for (int i = 0; !is_whole && i < TRIES; i++) {
        found.count = 0;
        remote_forget(listing->memory, listing->memory->fd);
        is_whole = python_task_list_read(listing->list, &found);
    }
    reader->hidden = is_whole ? NULL : "their list kept changing while it was read";
    ARRAY_EACH (address, &found) {
        struct task task = { *address, .first_frame = listing->frames.count };
        enum outcome outcome = TASK_CHANGED;
        for (int i = 0; outcome == TASK_CHANGED && i < TRIES; i++) {
            if (i)
                remote_forget(listing->memory, listing->memory->fd);
            outcome = read_awaits(listing, &task);
        }
        reader->unreadable += outcome == TASK_CHANGED;
        if (outcome != TASK_WAITS || map_number(&listing->task_at, *address))
            continue;
        *ARRAY_PUSH(&listing->tasks) = task;
        map_set_number(&listing->task_at, *address, listing->tasks.count);
    }
    free(found.items);
}

static bool is_task(const struct listing *listing, uint64_t address)
{
    return map_number(&listing->task_at, address);
}

/* It may await one task, those of gather() or wait(), or those of a TaskGroup. */
static void adopt_awaited(struct listing *listing, struct task *task)
{
    const struct python_layout *layout = listing->layout;
    struct remote *memory = listing->memory;
    python_object_list awaited = { 0 };
    if (is_task(listing, task->future) || is_task(listing, task->argument)) {
        *ARRAY_PUSH(&awaited) = is_task(listing, task->future) ? task->future : task->argument;
    } else if (task->argument && !task->what) {
        python_members_add(layout, memory, task->argument, &awaited);
    } else if (!task->what && python_type_is(layout, memory, task->future, "_GatheringFuture")) {
        memory->failed = false;
        python_members_add(layout, memory,
                           python_attribute(layout, memory, task->future,
                                            &(struct python_key){ .name = "_children" }),
                           &awaited);
    }
    ARRAY_EACH (address, &awaited) {
        size_t index = map_number(&listing->task_at, *address);
        if (index && !listing->tasks.items[index - 1].awaiter)
            listing->tasks.items[index - 1].awaiter = task;
        task->awaits_tasks |= index > 0;
    }
    free(awaited.items);
}

static void add_task(struct listing *listing, const struct task *task, frame_id boundary,
                     struct task_reader *reader)
{
    struct walk *walk = task_reader_begin(reader);
    walk->whole = task->frame_count;
    const struct task *each = task;
    for (int depth = 0; each && depth < MAX_AWAITERS && (!depth || each != task); depth++) {
        if (depth)
            walk_add_script(walk, boundary);
        for (size_t i = each->frame_count; i--;)
            walk_add_script(walk, listing->frames.items[each->first_frame + i]);
        each = each->awaiter;
    }
    walk->whole &= !each;
    struct wait wait = { 0 };
    WAIT_DESCRIBE(&wait, "%s", task->what ?: task->awaits_tasks ? "other tasks" : "a future");
    reader->add(reader, &wait, !task->future);
}

void python_tasks_list(struct python_task_list *list, struct task_reader *reader)
{
    struct listing listing = { list, &list->build->layout, list->memory, .walk = reader->walk };
    read_tasks(&listing, reader);
    ARRAY_EACH (task, &listing.tasks)
        adopt_awaited(&listing, task);
    frame_id boundary = walk_script_label(reader->walk, FRAME_AWAITED_TASK);
    ARRAY_EACH (task, &listing.tasks)
        add_task(&listing, task, boundary, reader);
    free(listing.tasks.items);
    free(listing.frames.items);
    map_release(&listing.task_at);
    map_release(&listing.awaitable_of_type);
    map_release(&listing.frame_at);
}
