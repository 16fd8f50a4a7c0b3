#include "collector/message.h"
#include "support/unit.h"

static const struct message stack = {
    .type = MESSAGE_STACK,
    .time_ns = 5,
    .stack = { 1, 2, "worker", "/app", "redis;main", 3, 30, { [49] = 3 } },
};

TEST(a_message_is_taken_only_once_it_is_whole)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    message_encode(&stack, &bytes);
    struct message read;
    for (size_t size = 0; size <= bytes.size; size++) {
        struct cursor stream = cursor_over(bytes.data, size);
        bool found;
        EXPECT_OK(message_decode(&stream, &read, &found));
        EXPECT(found == (size == bytes.size));
        EXPECT_INT(stream.offset, found ? size : 0);
    }
    EXPECT_STR(read.stack.stack, "redis;main");
    EXPECT_INT(read.stack.ticks[49], 3);
}

TEST(a_stack_that_would_forge_a_line_of_folded_text_is_refused)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct message forged = stack;
    forged.stack.stack = "a 1\nb";
    message_encode(&forged, &bytes);
    struct cursor stream = cursor_over(bytes.data, bytes.size);
    bool found;
    EXPECT_ERROR(message_decode(&stream, &forged, &found), ERROR_MALFORMED, "malformed");
}

TEST(an_oversized_message_is_refused_before_it_arrives)
{
    uint32_t head[] = { MESSAGE_MAX_BYTES + 1, MESSAGE_STACK };
    struct cursor stream = cursor_over(head, sizeof(head));
    struct message read;
    bool found;
    EXPECT_ERROR(message_decode(&stream, &read, &found), ERROR_MALFORMED, "bytes");
}
