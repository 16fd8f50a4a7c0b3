#include "support/unit.h"

#include "blocks/reader.h"
#include "support/invention.h"
#include "support/text_blocks.h"

#include <zstd.h>

#define NOW_NS (1800000000 * NS_PER_SECOND)

static struct text_stack stack_at(uint64_t time_ns, const char *stack, uint64_t weight)
{
    return text_stack_at(time_ns, (struct block_thread){ 70, 71, "worker", "/a.slice" }, stack, 1,
                         weight);
}

static void encode(const struct text_stack *messages, size_t count, struct buffer *bytes)
{
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(NOW_NS, 10);
    for (size_t i = 0; i < count; i++)
        text_block_add(writer, messages[i]);
    struct block_head head = { .job = { .id = "J", .kind = "cpu" },
                               .first_sequence = 5,
                               .before = { .samples = 4, .lost = 1 },
                               .after = { .samples = 9, .lost = 3, .late = 2 },
                               .slowdown = 4 };
    block_writer_encode(writer, &head, (struct block_extras){ (char *[]){ "A note." }, 1 }, bytes);
}

static struct error *decode(const struct buffer *bytes, struct block_head *head,
                            struct block *block)
{
    TRY(block_read_head(cursor_over(bytes->data, bytes->size), head));
    return block_decode(head, BLOCK_WHOLE_FRAMES, block);
}

static size_t make_odd_stacks(struct text_stack *messages)
{
    messages[0] = stack_at(NOW_NS + 40 * NS_PER_MS, "a;main;[libx.so+0x1f00]", 10);
    messages[1] = stack_at(NOW_NS + 980 * NS_PER_MS, "a;main", 40);
    messages[2] = stack_at(NOW_NS - 3 * NS_PER_SECOND, ";a;;caf\xc3\xa9 \xff;", UINT64_MAX);
    messages[2].stack.thread.pid = UINT32_MAX;
    messages[2].stack.thread.tid = 0;
    messages[3] = stack_at(NOW_NS + 61 * NS_PER_SECOND, "a;main", 123456789);
    messages[3].stack.count = 70000;
    messages[3].stack.ticks[49] = UINT16_MAX;
    messages[4] = stack_at(NOW_NS, "b;main", 7);
    messages[4].stack.count = messages[4].stack.ticks[0] = 0;
    return 5;
}

TEST(a_block_gives_back_every_field_of_its_stacks)
{
    struct text_stack messages[5];
    size_t count = make_odd_stacks(messages);
    messages[1].stack.thread.container = "shop/web/app";
    AUTO(buffer_release) struct buffer bytes = { 0 }, text = { 0 };
    AUTO(block_release) struct block block = { 0 };
    struct block_head head;
    encode(messages, count, &bytes);
    EXPECT_OK(decode(&bytes, &head, &block));

    EXPECT_STR(head.job.id, "J");
    EXPECT(head.first_sequence == 5 && head.job.scale == 10 && head.slowdown == 4);
    EXPECT(head.before.lost == 1 && head.after.lost == 3 && head.after.late == 2);
    EXPECT_INT(head.start_ns, messages[2].stack.time_ns);
    EXPECT_INT(block.entries.count, count);
    for (size_t i = 0; i < count; i++) {
        const struct block_entry *entry = &block.entries.items[i];
        struct block_stack got = block_stack_of(&block, entry, NULL), *sent = &messages[i].stack;
        EXPECT_STR(block_stack_text(&block, entry, &text), messages[i].text);
        EXPECT_STR(got.thread.name, sent->thread.name);
        EXPECT_STR(got.thread.cgroup, sent->thread.cgroup);
        EXPECT_STR(got.thread.container, sent->thread.container ?: "");
        EXPECT(got.thread.pid == sent->thread.pid && got.thread.tid == sent->thread.tid);
        EXPECT(got.count == sent->count && got.weight == sent->weight);
        assert_memory_equal(got.ticks, sent->ticks, sizeof(got.ticks));
        EXPECT_INT(entry->time_ns, sent->time_ns);
    }
    EXPECT(block.notes.count == 1);
    for (int detail = 0; detail < 2; detail++) {
        block_release(&block);
        EXPECT_OK(block_decode(&head, detail ? BLOCK_WHOLE_FRAMES : BLOCK_SHOWN_FRAMES, &block));
        const struct frame *leaf =
            &block.frames.items[block.nodes.items[block.entries.items[0].leaf].name];
        EXPECT_STR(leaf->function.module.build_id, "c0ffee");
        EXPECT_INT(leaf->address, 0x1f00);
    }
}

static struct frame invent_frame(void)
{
    static char hostile[40];
    invent_hostile_text(hostile, sizeof(hostile));
    const char *names[] = { "f", "g", "h (b.c:3)", "k_[k]", "[m+0x10]", hostile };
    const char *files[] = { NULL, "a.c", "/src/a.c", "/opt/app (v2)/a.py" };
    struct frame frame = { .function = { names[invent_number(6)],
                                         files[invent_number(4)],
                                         files[invent_number(3)],
                                         { files[invent_number(3)],
                                           invent_number(2) ? "ab" : NULL },
                                         .kind = invent_number(FUNCTION_KIND_COUNT) },
                           .flags = invent_number(FRAME_ALL_FLAGS + 1) };
    if (frame.function.file) {
        frame.function.first_line = invent_number(3) * 1000;
        frame.line = invent_number(3) ? invent_number(4000) : 0;
    }
    frame.address = frame.flags & FRAME_IS_UNNAMED ? invent_number(3) * 16 : 0;
    return frame;
}

TEST(a_block_gives_back_every_field_of_its_frames_and_spells_them_for_the_first_release)
{
    FOR_EACH_SEED (200) {
        struct frame_table table = { 0 };
        frame_id process = frame_table_parse(&table, "app", 3), stacks[60][8];
        for (int i = 0; i < 12; i++) {
            struct frame frame = invent_frame();
            frame_table_add(&table, &frame);
        }
        AUTO(block_writer_free) struct block_writer *writer = block_writer_new(NOW_NS, 10);
        size_t depths[COUNT_OF(stacks)];
        for (size_t i = 0; i < COUNT_OF(stacks); i++) {
            depths[i] = 1 + invent_number(8);
            for (size_t at = 0; at < depths[i]; at++)
                stacks[i][at] = at ? 1 + invent_number(at < 3 ? 4 : table.all.count - 1) : process;
            block_writer_add(writer, &(struct block_stack){ { 1, 1, "t", "/" },
                                                            NOW_NS,
                                                            1,
                                                            10,
                                                            .frames = table.all.items,
                                                            stacks[i],
                                                            depths[i] });
        }
        AUTO(buffer_release) struct buffer bytes = { 0 }, text = { 0 }, spelled = { 0 };
        text_block_encode(writer, COUNT_OF(stacks), &bytes);
        AUTO(block_release) struct block block = { 0 };
        struct block_head head;
        EXPECT_OK(decode(&bytes, &head, &block));
        frame_list ids = { 0 };
        for (size_t i = 0; i < COUNT_OF(stacks); i++) {
            struct block_stack stack = block_stack_of(&block, &block.entries.items[i], &ids);
            EXPECT_INT(stack.depth, depths[i]);
            spelled.size = 0;
            for (size_t at = 0; at < stack.depth; at++) {
                const struct frame *frame = &stack.frames[stack.ids[at]];
                EXPECT_INT(frame_table_find(&table, frame), stacks[i][at]);
                if (frame->flags & FRAME_IS_COVERED)
                    continue;
                buffer_add_text(&spelled, at ? ";" : "");
                spelling_add(&spelled, frame);
            }
            EXPECT_STR(block_stack_text(&block, &block.entries.items[i], &text),
                       buffer_text(&spelled));
        }
        free(ids.items);
        frame_table_release(&table);
    }
}

TEST(windows_that_touch_add_up_to_the_whole_wherever_they_meet)
{
    const struct block_stack whole = {
        { 0 }, NOW_NS + 107 * NS_PER_MS, 7, 1000, { [5] = 1, [6] = 2, [40] = 4 }
    };
    for (uint64_t ms = 0; ms < 1100; ms++) {
        AUTO(block_release) struct block before = { 0 }, after = { 0 };
        block_of_text(&whole, "a", &before);
        block_of_text(&whole, "a", &after);
        block_cut(&before, 0, NOW_NS + ms * NS_PER_MS);
        block_cut(&after, NOW_NS + ms * NS_PER_MS, UINT64_MAX);
        EXPECT_INT(before.entries.items->count, ms <= 107 ? 0 : ms <= 120 ? 1 : ms <= 800 ? 3 : 7);
        EXPECT_INT(before.entries.items->count + after.entries.items->count, whole.count);
        EXPECT_INT(before.entries.items->weight + after.entries.items->weight, whole.weight);
    }
}

TEST(a_block_that_is_cut_anywhere_or_of_a_later_version_is_refused)
{
    struct text_stack messages[5];
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct block_head head;
    encode(messages, make_odd_stacks(messages), &bytes);
    for (struct buffer part = bytes; part.size--;) {
        AUTO(block_release) struct block block = { 0 };
        EXPECT_ERROR(decode(&part, &head, &block), ERROR_MALFORMED, "damaged");
    }
    bytes.data[3]++;
    EXPECT_ERROR(block_read_head(cursor_over(bytes.data, bytes.size), &head), ERROR_UNSUPPORTED,
                 "version 2");
}

TEST(no_change_to_a_byte_of_the_columns_yields_a_forged_stack)
{
    struct text_stack messages[5];
    AUTO(buffer_release) struct buffer bytes = { 0 }, text = { 0 };
    struct block_head head;
    encode(messages, make_odd_stacks(messages), &bytes);
    EXPECT_OK(block_read_head(cursor_over(bytes.data, bytes.size), &head));
    uint8_t body[512], packed[1024];
    size_t size = ZSTD_decompress(body, sizeof(body), head.body.data, head.body.size), refused = 0;
    EXPECT(!ZSTD_isError(size));
    /* After 256 steps a byte is as it was. */
    for (size_t step = 0; step < size * 256; step++) {
        body[step / 256]++;
        head.body = cursor_over(packed, ZSTD_compress(packed, sizeof(packed), body, size, 1));
        AUTO(block_release) struct block block = { 0 };
        AUTO(error_free) struct error *err = block_decode(&head, BLOCK_WHOLE_FRAMES, &block);
        refused += err != NULL;
        for (size_t i = 0; !err && i < block.entries.count; i++) {
            const struct block_entry *entry = &block.entries.items[i];
            const char *stack = block_stack_text(&block, entry, &text);
            EXPECT(*stack && strlen(stack) == text.size && !strpbrk(stack, "\r\n"));
            EXPECT(block_stack_of(&block, entry, NULL).thread.name &&
                   entry->time_ns <= head.end_ns);
        }
    }
    EXPECT(refused > size);
}

TEST(a_full_block_of_the_largest_stacks_can_be_read)
{
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(NOW_NS, 10);
    AUTO(buffer_release) struct buffer stack = { 0 }, bytes = { 0 };
    for (unsigned i = 0; !block_writer_is_full(writer); i++) {
        for (stack.size = 0; stack.size < 512 << 10;)
            buffer_printf(&stack, "%u;", i);
        text_block_add(writer, stack_at(NOW_NS, buffer_text(&stack), 10));
    }
    struct block_head head = { .job.id = "J", .first_sequence = 1 };
    block_writer_encode(writer, &head, (struct block_extras){ 0 }, &bytes);
    AUTO(block_release) struct block block = { 0 };
    EXPECT_OK(decode(&bytes, &head, &block));
    EXPECT(block.entries.count >= 1);
}
