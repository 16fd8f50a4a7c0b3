/* Blocks of stacks that a test gives as folded text. */
#pragma once

#include "base/clock.h"
#include "blocks/writer.h"
#include "collector/message.h"
#include "model/spelling.h"

struct text_stack {
    struct block_stack stack;
    const char *text;
};

/* All its samples are in one tick. */
static inline struct text_stack text_stack_at(uint64_t time_ns, struct block_thread thread,
                                              const char *text, uint64_t count, uint64_t weight)
{
    struct text_stack result = { { thread, time_ns, count, weight }, text };
    result.stack.ticks[time_ns / NS_PER_MS % 1000 / BLOCK_TICK_MS] = count;
    return result;
}

/* An unnamed frame is in /lib/MODULE, of the build c0ffee. A frame that starts with ~ is covered.
 * In "f (a.py:3@7)_[j]", line 7 ran. */
static inline frame_id text_frame(struct frame_table *table, char *text)
{
    bool covered = *text == '~';
    char *at = strstr(text, ")_[") ? strrchr(text, '@') : NULL, *end = at;
    uint32_t line = at ? strtoul(at + 1, &end, 10) : 0;
    if (line)
        memmove(at, end, strlen(end) + 1);
    struct frame frame = spelling_parse(text + covered);
    frame.flags |= covered ? FRAME_IS_COVERED : 0;
    if (line) {
        frame.function.first_line = frame.line;
        frame.line = line;
        frame.flags &= ~FRAME_SHOWS_LINE;
    }
    char path[100];
    if (frame.flags & FRAME_IS_UNNAMED && (frame.address = spelling_address(frame.function.name))) {
        snprintf(path, sizeof(path), "/lib/%.*s", (int)strcspn(frame.function.name + 1, "+"),
                 frame.function.name + 1);
        frame.function.module = (struct module_file){ path, "c0ffee" };
    }
    return frame_table_add(table, &frame);
}

static inline void text_block_add(struct block_writer *writer, struct text_stack added)
{
    static struct frame_table table;
    static frame_list ids;
    AUTO(free) char *copy = xstrdup(added.text);
    ids.count = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ";"));)
        *ARRAY_PUSH(&ids) = text_frame(&table, name);
    added.stack.frames = table.all.items;
    added.stack.ids = ids.items;
    added.stack.depth = ids.count;
    block_writer_add(writer, &added.stack);
}

/* Appends a block as a collector sends it. */
static inline void text_block_encode(const struct block_writer *writer, uint64_t samples,
                                     struct buffer *out)
{
    struct block_head head = { .job.id = "-", .first_sequence = 1, .after.samples = samples };
    block_writer_encode(writer, &head, (struct block_extras){ .hurried = true }, out);
}

/* A STACKS of that one stack, whose bytes are put in `bytes`. */
static inline struct message text_stack_message(struct text_stack stack, struct buffer *bytes)
{
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(stack.stack.time_ns, 1);
    text_block_add(writer, stack);
    bytes->size = 0;
    text_block_encode(writer, stack.stack.count, bytes);
    return (struct message){ MESSAGE_STACKS, .block = cursor_over(bytes->data, bytes->size) };
}
