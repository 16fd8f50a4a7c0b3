#include "runtimes/interpreter/captured_stack.h"

#include "ipc/feed.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_STEPS = 16384,
    MAX_READS = 2048,
    MAX_BYTES = SAMPLE_MAX_CAPTURE_BYTES * 3 / 4,
};

/* A description is a first line, a function and a file. */
enum tag {
    TAG_FRAME,    /* the current line, and a description */
    TAG_REPEATED, /* the current line, and the offset of an earlier description */
    TAG_RUN_END,  /* the anchor */
    TAG_END,      /* the outcome */
};

bool captured_stack_continues(struct captured_stack *captured_stack)
{
    if (captured_stack->memory->failed)
        captured_stack_reject(captured_stack);
    if (captured_stack->outcome == CAPTURED_STACK_WHOLE &&
        (++captured_stack->steps > MAX_STEPS || captured_stack->memory->reads > MAX_READS ||
         captured_stack->out->size - captured_stack->start > MAX_BYTES))
        captured_stack->outcome = CAPTURED_STACK_CUT;
    return captured_stack->outcome == CAPTURED_STACK_WHOLE;
}

static void describe(struct captured_stack *captured_stack,
                     const struct captured_stack_frame *frame, uint64_t key)
{
    struct buffer *out = captured_stack->out;
    size_t start = out->size;
    uint32_t first_line = 0;
    buffer_add_u32(out, first_line);
    if (!frame->describe(frame->function, out, &first_line) || captured_stack->memory->failed) {
        captured_stack_reject(captured_stack);
        return;
    }
    memcpy(out->data + start, &first_line, sizeof(first_line));
    name_cache_learn(captured_stack->name_cache, key, out->data + start, out->size - start);
}

void captured_stack_add(struct captured_stack *captured_stack,
                        const struct captured_stack_frame *frame)
{
    struct buffer *out = captured_stack->out;
    uint64_t key = XXH3_64bits(frame->identity, sizeof(frame->identity));
    __auto_type recent = &captured_stack->recent[key % CAPTURED_STACK_RECENT];
    bool repeated = recent->offset && recent->key == key;
    buffer_add_char(out, repeated ? TAG_REPEATED : TAG_FRAME);
    buffer_add_u32(out, frame->current_line);
    if (repeated) {
        buffer_add_u32(out, recent->offset);
        return;
    }
    recent->key = key;
    recent->offset = out->size - captured_stack->start;
    if (!name_cache_recall(captured_stack->name_cache, key, out))
        describe(captured_stack, frame, key);
}

void captured_stack_end_run(struct captured_stack *captured_stack, uint64_t anchor)
{
    buffer_add_char(captured_stack->out, TAG_RUN_END);
    buffer_add_u64(captured_stack->out, anchor);
}

void captured_stack_finish(struct captured_stack *captured_stack)
{
    if (captured_stack->memory->failed)
        captured_stack_reject(captured_stack);
    if (captured_stack->outcome == CAPTURED_STACK_UNREADABLE)
        captured_stack->out->size = captured_stack->start;
    buffer_add_char(captured_stack->out, TAG_END);
    buffer_add_u32(captured_stack->out, captured_stack->outcome);
}

static name_id read_frame(struct cursor *capture, enum tag tag, struct walk *walk)
{
    unsigned current_line = cursor_u32(capture);
    struct cursor earlier = *capture, *description = capture;
    if (tag == TAG_REPEATED) {
        cursor_seek(&earlier, cursor_u32(capture));
        description = &earlier;
    }
    unsigned first_line = cursor_u32(description);
    const char *function = cursor_string(description);
    const char *file = cursor_string(description);
    return walk_script_name(walk, function, file, walk->request->lines ? current_line : first_line,
                            false);
}

enum captured_stack_outcome captured_stack_read(struct cursor capture, struct walk *walk,
                                                struct script_stack *stack)
{
    stack->names.count = stack->runs.count = 0;
    for (size_t first = 0; cursor_left(&capture);) {
        enum tag tag = cursor_u8(&capture);
        if (tag == TAG_FRAME || tag == TAG_REPEATED) {
            *ARRAY_PUSH(&stack->names) = read_frame(&capture, tag, walk);
            continue;
        }
        uint64_t anchor = tag == TAG_RUN_END ? cursor_u64(&capture) : 0;
        if (tag == TAG_RUN_END || first < stack->names.count)
            *ARRAY_PUSH(&stack->runs) = (struct script_run){ first, stack->names.count, anchor };
        first = stack->names.count;
        if (tag == TAG_END)
            return cursor_u32(&capture);
    }
    return CAPTURED_STACK_UNREADABLE;
}
