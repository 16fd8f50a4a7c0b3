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

bool transcript_continues(struct transcript *transcript)
{
    if (transcript->memory->failed)
        transcript_reject(transcript);
    if (transcript->outcome == TRANSCRIPT_WHOLE &&
        (++transcript->steps > MAX_STEPS || transcript->memory->reads > MAX_READS ||
         transcript->out->size - transcript->start > MAX_BYTES))
        transcript->outcome = TRANSCRIPT_CUT;
    return transcript->outcome == TRANSCRIPT_WHOLE;
}

static void describe(struct transcript *transcript, const struct transcript_frame *frame,
                     uint64_t key)
{
    struct buffer *out = transcript->out;
    size_t start = out->size;
    uint32_t first_line = 0;
    buffer_add_u32(out, first_line);
    if (!frame->describe(frame->function, out, &first_line) || transcript->memory->failed) {
        transcript_reject(transcript);
        return;
    }
    memcpy(out->data + start, &first_line, sizeof(first_line));
    glossary_learn(transcript->glossary, key, out->data + start, out->size - start);
}

void transcript_add(struct transcript *transcript, const struct transcript_frame *frame)
{
    struct buffer *out = transcript->out;
    uint64_t key = XXH3_64bits(frame->identity, sizeof(frame->identity));
    __auto_type recent = &transcript->recent[key % TRANSCRIPT_RECENT];
    bool repeated = recent->offset && recent->key == key;
    buffer_add_char(out, repeated ? TAG_REPEATED : TAG_FRAME);
    buffer_add_u32(out, frame->current_line);
    if (repeated) {
        buffer_add_u32(out, recent->offset);
        return;
    }
    recent->key = key;
    recent->offset = out->size - transcript->start;
    if (!glossary_recall(transcript->glossary, key, out))
        describe(transcript, frame, key);
}

void transcript_end_run(struct transcript *transcript, uint64_t anchor)
{
    buffer_add_char(transcript->out, TAG_RUN_END);
    buffer_add_u64(transcript->out, anchor);
}

void transcript_finish(struct transcript *transcript)
{
    if (transcript->memory->failed)
        transcript_reject(transcript);
    if (transcript->outcome == TRANSCRIPT_UNREADABLE)
        transcript->out->size = transcript->start;
    buffer_add_char(transcript->out, TAG_END);
    buffer_add_u32(transcript->out, transcript->outcome);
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

enum transcript_outcome transcript_read(struct cursor capture, struct walk *walk,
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
    return TRANSCRIPT_UNREADABLE;
}
