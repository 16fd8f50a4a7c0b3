#include "runtimes/interpreter/captured_stack.h"

#include "base/text.h"
#include "ipc/feed.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_STEPS = 16384,
    MAX_READS = 2048,
    MAX_KNOWN_FRAMES = 1 << 16,
    MAX_BYTES = SAMPLE_MAX_CAPTURE_BYTES * 3 / 4,
};

/* A description is a first line, a function and a file. */
enum tag {
    TAG_FRAME,    /* the position, and a description */
    TAG_REPEATED, /* the position, and the offset of an earlier description */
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

static void add_description(struct captured_stack *captured_stack,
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
    buffer_add(out, &frame->position, sizeof(frame->position));
    if (repeated) {
        buffer_add_u32(out, recent->offset);
        return;
    }
    recent->key = key;
    recent->offset = out->size - captured_stack->start;
    if (!name_cache_recall(captured_stack->name_cache, key, out))
        add_description(captured_stack, frame, key);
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

void script_stack_release(struct script_stack *stack)
{
    free(stack->names.items);
    free(stack->runs.items);
    map_release(&stack->known_frames);
}

bool captured_stack_describes(bool (*describe)(const void *, struct buffer *, uint32_t *),
                              const void *function, const struct source_frame *frame)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    uint32_t first_line;
    if (!describe(function, &text, &first_line))
        return false;
    struct cursor now = cursor_over(text.data, text.size);
    return first_line == frame->first_line && text_equal(cursor_string(&now), frame->name) &&
           text_equal(cursor_string(&now), frame->file);
}

static unsigned find_line(struct script_stack *stack, struct code_position position,
                          const struct source_frame *frame)
{
    if (!stack->find_line)
        return 0;
    stack->memory->failed = false;
    unsigned line = stack->find_line(stack->runtime, stack->memory, position, frame);
    return stack->memory->failed ? 0 : line;
}

static frame_id read_frame(struct cursor *capture, enum tag tag, struct walk *walk,
                           struct script_stack *stack)
{
    struct code_position position;
    cursor_copy(capture, &position, sizeof(position));
    struct cursor earlier = *capture, *description = capture;
    if (tag == TAG_REPEATED) {
        cursor_seek(&earlier, cursor_u32(capture));
        description = &earlier;
    }
    size_t start = description->offset;
    struct source_frame frame = { .first_line = cursor_u32(description) };
    frame.name = cursor_string(description);
    frame.file = cursor_string(description);
    uint64_t key = XXH3_64bits_withSeed(description->data + start, description->offset - start,
                                        XXH3_64bits(&position, sizeof(position)));
    frame_id name = map_number(&stack->known_frames, key);
    if (name)
        return name;
    frame.line = find_line(stack, position, &frame);
    name = walk_script_frame(walk, frame, false);
    if (stack->known_frames.count >= MAX_KNOWN_FRAMES)
        map_release(&stack->known_frames);
    if (frame.line)
        map_set_number(&stack->known_frames, key, name);
    return name;
}

enum captured_stack_outcome captured_stack_read(struct cursor capture, struct walk *walk,
                                                struct script_stack *stack)
{
    stack->names.count = stack->runs.count = 0;
    for (size_t first = 0; cursor_left(&capture);) {
        enum tag tag = cursor_u8(&capture);
        if (tag == TAG_FRAME || tag == TAG_REPEATED) {
            *ARRAY_PUSH(&stack->names) = read_frame(&capture, tag, walk, stack);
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
