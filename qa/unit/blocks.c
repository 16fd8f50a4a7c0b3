#include "support/unit.h"

#include "base/clock.h"
#include "blocks/writer.h"

#include <zstd.h>

#define NOW_NS (1800000000 * NS_PER_SECOND)

static struct message stack_at(uint64_t time_ns, const char *stack, uint64_t weight)
{
    struct message message = { MESSAGE_STACK, time_ns,
                               .stack = { 70, 71, "worker", "/a.slice", stack, 1, weight } };
    message.stack.ticks[time_ns / NS_PER_MS % 1000 / MESSAGE_TICK_MS] = 1;
    return message;
}

static void encode(const struct message *messages, size_t count, const struct profile *known,
                   struct buffer *bytes)
{
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(NOW_NS, 10);
    for (size_t i = 0; i < count; i++)
        block_writer_add(writer, &messages[i]);
    struct block_head head = { .job = { .id = "J", .kind = "cpu" },
                               .first_sequence = 5,
                               .before = { .samples = 4, .lost = 1 },
                               .after = { .samples = 9, .lost = 3, .late = 2 },
                               .slowdown = 4 };
    block_writer_encode(writer, &head, (struct block_extras){ known }, bytes);
}

static struct error *decode(const struct buffer *bytes, struct block_head *head,
                            struct block *block)
{
    TRY(block_read_head(cursor_over(bytes->data, bytes->size), head));
    return block_decode(head, block);
}

static size_t make_odd_stacks(struct message *messages)
{
    messages[0] = stack_at(NOW_NS + 40 * NS_PER_MS, "a;main;[libx.so+0x1f00]", 10);
    messages[1] = stack_at(NOW_NS + 980 * NS_PER_MS, "a;main", 40);
    messages[2] = stack_at(NOW_NS - 3 * NS_PER_SECOND, ";a;;caf\xc3\xa9 \xff;", UINT64_MAX);
    messages[2].stack.pid = UINT32_MAX;
    messages[2].stack.tid = 0;
    messages[3] = stack_at(NOW_NS + 61 * NS_PER_SECOND, "a;main", 123456789);
    messages[3].stack.count = 70000;
    messages[3].stack.ticks[49] = UINT16_MAX;
    messages[4] = stack_at(NOW_NS, "b;main", 7);
    messages[4].stack.count = messages[4].stack.ticks[0] = 0;
    return 5;
}

TEST(a_block_gives_back_every_field_of_its_stacks)
{
    struct message messages[5];
    size_t count = make_odd_stacks(messages);
    AUTO(profile_free) struct profile *known = profile_new();
    profile_note(known, "A note.");
    profile_set_origin(known, "[libx.so+0x1f00]", "/lib/libx.so", "c0ffee", 0x1f00);
    profile_set_origin(known, "[unused+0x1]", "/unused", "ab", 1);
    AUTO(buffer_release) struct buffer bytes = { 0 }, text = { 0 };
    AUTO(block_release) struct block block = { 0 };
    struct block_head head;
    encode(messages, count, known, &bytes);
    EXPECT_OK(decode(&bytes, &head, &block));

    EXPECT_STR(head.job.id, "J");
    EXPECT(head.first_sequence == 5 && head.job.scale == 10 && head.slowdown == 4);
    EXPECT(head.before.lost == 1 && head.after.lost == 3 && head.after.late == 2);
    EXPECT_INT(head.start_ns, messages[2].time_ns);
    EXPECT_INT(block.entries.count, count);
    for (size_t i = 0; i < count; i++) {
        const struct block_entry *entry = &block.entries.items[i];
        struct stack_message got = block_stack(&block, entry), *sent = &messages[i].stack;
        EXPECT_STR(block_stack_text(&block, entry->leaf, &text), sent->stack);
        EXPECT_STR(got.thread, sent->thread);
        EXPECT_STR(got.cgroup, sent->cgroup);
        EXPECT(got.pid == sent->pid && got.tid == sent->tid);
        EXPECT(got.count == sent->count && got.weight == sent->weight);
        assert_memory_equal(got.ticks, sent->ticks, sizeof(got.ticks));
        EXPECT_INT(entry->time_ns, messages[i].time_ns);
    }
    EXPECT(block.notes.count == 1 && block.origins.count == 1);
    EXPECT_STR(block.origins.items[0].build_id, "c0ffee");
    EXPECT_INT(block.origins.items[0].address, 0x1f00);
}

TEST(a_block_that_is_cut_anywhere_or_of_a_later_version_is_refused)
{
    struct message messages[5];
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct block_head head;
    encode(messages, make_odd_stacks(messages), NULL, &bytes);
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
    struct message messages[5];
    AUTO(buffer_release) struct buffer bytes = { 0 }, text = { 0 };
    struct block_head head;
    encode(messages, make_odd_stacks(messages), NULL, &bytes);
    EXPECT_OK(block_read_head(cursor_over(bytes.data, bytes.size), &head));
    uint8_t body[512], packed[1024];
    size_t size = ZSTD_decompress(body, sizeof(body), head.body.data, head.body.size), refused = 0;
    EXPECT(!ZSTD_isError(size));
    /* After 256 steps a byte is as it was. */
    for (size_t step = 0; step < size * 256; step++) {
        body[step / 256]++;
        head.body = cursor_over(packed, ZSTD_compress(packed, sizeof(packed), body, size, 1));
        AUTO(block_release) struct block block = { 0 };
        AUTO(error_free) struct error *err = block_decode(&head, &block);
        refused += err != NULL;
        for (size_t i = 0; !err && i < block.entries.count; i++) {
            const struct block_entry *entry = &block.entries.items[i];
            const char *stack = block_stack_text(&block, entry->leaf, &text);
            EXPECT(*stack && strlen(stack) == text.size && !strpbrk(stack, "\r\n"));
            EXPECT(block_stack(&block, entry).thread && entry->time_ns <= head.end_ns);
        }
    }
    EXPECT(refused > size);
}

TEST(a_full_block_of_the_largest_stacks_can_be_read)
{
    AUTO(block_writer_free) struct block_writer *writer = block_writer_new(NOW_NS, 10);
    AUTO(buffer_release) struct buffer stack = { 0 }, bytes = { 0 };
    for (unsigned i = 0; !block_writer_is_full(writer); i++) {
        for (stack.size = 0; stack.size < MESSAGE_MAX_STACK_BYTES;)
            buffer_printf(&stack, "%u;", i);
        struct message message = stack_at(NOW_NS, buffer_text(&stack), 10);
        block_writer_add(writer, &message);
    }
    struct block_head head = { .job.id = "J", .first_sequence = 1 };
    block_writer_encode(writer, &head, (struct block_extras){ 0 }, &bytes);
    AUTO(block_release) struct block block = { 0 };
    EXPECT_OK(decode(&bytes, &head, &block));
    EXPECT(block.entries.count > 1);
}
