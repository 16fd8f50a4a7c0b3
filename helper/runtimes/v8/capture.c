#include "runtimes/v8/capture.h"

enum {
    MAX_READS = 400,
    MAX_CLOSURES = 512,
    MAX_DEEP_FRAMES = WALK_MAX_FRAMES,
};

/* A capture is a count, and that many of these. */
struct closure {
    uint64_t object;
    struct v8_shared shared;
};

/* The words around a frame pointer. */
struct frame_head {
    uint64_t function, context, caller_fp;
};

/* While the collector runs, an object that it has moved starts with its new address. */
static uint64_t forwarded(struct remote *memory, uint64_t object)
{
    uint64_t map = v8_is_pointer(object) ? v8_field(memory, object, 0) : 0;
    return v8_is_pointer(map) ? object : v8_is_pointer(map + 1) ? map + 1 : 0;
}

static struct v8_shared read_pointers(const struct v8_layout *layout, struct remote *memory,
                                      uint64_t object)
{
    object = forwarded(memory, object);
    if (!object)
        return (struct v8_shared){ 0 };
    return (struct v8_shared){ object, v8_field(memory, object, layout->shared.scope),
                               v8_field(memory, object, layout->shared.script), 0 };
}

uint64_t v8_scope_tail(const struct v8_layout *layout, struct remote *memory, uint64_t scope,
                       uint32_t *flags)
{
    *flags = remote_u32(memory, scope - 1 + layout->scope.flags);
    uint64_t locals = (uint32_t)v8_integer(v8_field(memory, scope, V8_SCOPE_LOCAL_COUNT));
    uint64_t words = locals + (locals > V8_SCOPE_MAX_LISTED_NAMES ? 1 : locals) +
                     !!(*flags & V8_SCOPE_HAS_CLASS_VARIABLE);
    if (layout->scope.module_type && (*flags & V8_SCOPE_TYPE_MASK) == layout->scope.module_type)
        words++;
    return layout->scope.locals + words * sizeof(uint64_t);
}

static uint64_t read_name_hash(const struct v8_layout *layout, struct remote *memory,
                               uint64_t scope)
{
    uint32_t flags = 0;
    uint64_t at = v8_is_pointer(scope) ? v8_scope_tail(layout, memory, scope, &flags) : 0;
    uint64_t name = flags & V8_SCOPE_HAS_NAME ? v8_field(memory, scope, at) : 0;
    return 1ULL << 63 | (v8_is_pointer(name) ? v8_field(memory, name, V8_STRING_HASH) : 0);
}

struct v8_shared v8_shared_read(const struct v8_layout *layout, struct remote *memory,
                                uint64_t object)
{
    struct v8_shared shared = read_pointers(layout, memory, object);
    shared.name_hash = read_name_hash(layout, memory, shared.scope);
    return shared;
}

static uint64_t mark_of(struct v8_shared shared)
{
    return (shared.object ^ shared.scope << 7 ^ shared.script << 14) * 0x9e3779b97f4a7c15ULL >> 16;
}

void v8_named_set(struct v8_named *named, struct v8_shared shared, bool is_named)
{
    named->marks[mark_of(shared) % COUNT_OF(named->marks)] = is_named ? mark_of(shared) : 0;
}

static bool find(struct cursor closures, uint64_t object, struct v8_shared *shared)
{
    for (struct closure closure; cursor_left(&closures);) {
        cursor_copy(&closures, &closure, sizeof(closure));
        if (closure.object == object) {
            *shared = closure.shared;
            return true;
        }
    }
    return false;
}

bool v8_capture_find(struct cursor capture, uint64_t closure, struct v8_shared *shared)
{
    uint32_t count = cursor_u32(&capture);
    return find(cursor_slice(&capture, count, sizeof(struct closure)), closure, shared);
}

struct gathering {
    const struct v8_named *named;
    const struct v8_layout *layout;
    struct remote *memory;
    uint32_t count;
    struct closure closures[MAX_CLOSURES];
};

static void gather(struct gathering *all, uint64_t object)
{
    for (uint32_t i = all->count; i--;)
        if (all->closures[i].object == object)
            return;
    if (all->count == MAX_CLOSURES || all->memory->reads >= MAX_READS)
        return;
    uint64_t moved = forwarded(all->memory, object);
    uint64_t shared = moved ? v8_field(all->memory, moved, all->layout->function_shared) : 0;
    struct v8_shared found = read_pointers(all->layout, all->memory, shared);
    if (all->named->marks[mark_of(found) % COUNT_OF(all->named->marks)] != mark_of(found))
        found.name_hash = read_name_hash(all->layout, all->memory, found.scope);
    all->closures[all->count++] = (struct closure){ object, found };
}

static bool links_upwards(const struct frame_head *head, uint64_t fp)
{
    return head->caller_fp > fp && head->caller_fp - fp < SAMPLE_MAX_DEEP_BYTES;
}

static bool has_function(const struct frame_head *head)
{
    return v8_is_pointer(head->function) && v8_is_pointer(head->context);
}

/* Native code in between may keep no frame pointer, so this takes whatever looks like a frame. The
 * walk asks only for the true ones. Returns the frame pointer that the outermost one saved. */
static uint64_t gather_from_copy(struct gathering *all, const struct sample *sample)
{
    uint64_t last = 0;
    struct frame_head head;
    for (size_t at = 0; at + sizeof(head) <= sample->stack_bytes; at += sizeof(uint64_t)) {
        memcpy(&head, sample_stack(sample) + at, sizeof(head));
        uint64_t fp = sample->user.value[REGISTER_SP] + at - V8_FRAME_FUNCTION;
        if (links_upwards(&head, fp) && has_function(&head)) {
            gather(all, head.function);
            last = head.caller_fp;
        }
    }
    return last;
}

static void gather_past_copy(struct gathering *all, uint64_t fp)
{
    struct frame_head head;
    for (size_t depth = 0; depth < MAX_DEEP_FRAMES && all->memory->reads < MAX_READS &&
                           remote_read(all->memory, fp + V8_FRAME_FUNCTION, &head, sizeof(head)) &&
                           links_upwards(&head, fp);
         depth++, fp = head.caller_fp)
        if (has_function(&head))
            gather(all, head.function);
}

void v8_capture(const struct v8_layout *layout, const struct v8_named *named,
                const struct sample *sample, struct remote *memory, struct buffer *out)
{
    struct gathering all;
    all.layout = layout;
    all.named = named;
    all.memory = memory;
    all.count = 0;
    /* A function that has yet to build its frame has its closure in a register. */
    if (v8_is_pointer(sample->user.value[V8_REGISTER_CLOSURE]))
        gather(&all, sample->user.value[V8_REGISTER_CLOSURE]);
    uint64_t fp = gather_from_copy(&all, sample);
    if (sample->stack_bytes == SAMPLE_STACK_BYTES)
        gather_past_copy(&all, fp ? fp : sample->user.value[REGISTER_FP]);
    buffer_add_u32(out, all.count);
    buffer_add(out, all.closures, all.count * sizeof(*all.closures));
}
