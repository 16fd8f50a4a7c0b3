#include "collector/message.h"
#include "support/unit.h"

static const struct message stack = { MESSAGE_STARTED, 5, .started = { "redis (pid 7)", 3 } };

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
    EXPECT_STR(read.started.target, "redis (pid 7)");
    EXPECT_INT(read.started.weight_per_count, 3);
}

TEST(an_oversized_message_is_refused_before_it_arrives)
{
    uint32_t head[] = { MESSAGE_MAX_BYTES + 1, MESSAGE_NOTE };
    struct cursor stream = cursor_over(head, sizeof(head));
    struct message read;
    bool found;
    EXPECT_ERROR(message_decode(&stream, &read, &found), ERROR_MALFORMED, "bytes");
}
