#include "pcp/file_part.h"

#include "support/unit.h"

static void expect_file_part(int fd, enum file_part_encoding encoding, uint64_t offset,
                             size_t length, const char *expected)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    EXPECT_OK(file_part_read(fd, encoding, offset, length, &text));
    EXPECT_STR(buffer_text(&text), expected);
}

TEST(offsets_count_the_encoded_characters)
{
    AUTO(close) int fd = unit_file_of("caf\xc3\xa9 1", 7).fd;
    expect_file_part(fd, FILE_PART_ESCAPED, 0, 99, "caf\\xc3\\xa9 1");
    expect_file_part(fd, FILE_PART_ESCAPED, 5, 4, "c3\\x");
    expect_file_part(fd, FILE_PART_BASE64, 0, 99, "Y2Fmw6kgMQ==");
    expect_file_part(fd, FILE_PART_BASE64, 5, 6, "6kgMQ=");
    expect_file_part(fd, FILE_PART_PLAIN, 1, 2, "af");
    expect_file_part(fd, FILE_PART_PLAIN, UINT64_MAX, 2, "");
}

TEST(parts_join_up_to_the_whole)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    for (unsigned i = 0; i < 200000; i++)
        buffer_add_char(&bytes, i * 7 % 255 + 1);
    AUTO(close) int fd = unit_file_of(bytes.data, bytes.size).fd;
    for (enum file_part_encoding encoding = FILE_PART_PLAIN; encoding <= FILE_PART_BASE64;
         encoding++) {
        AUTO(buffer_release) struct buffer whole = { 0 }, joined = { 0 };
        EXPECT_OK(file_part_read(fd, encoding, 0, SIZE_MAX, &whole));
        EXPECT(whole.size >= bytes.size);
        for (size_t offset = 0; offset < whole.size; offset += 70001)
            EXPECT_OK(file_part_read(fd, encoding, offset, 70001, &joined));
        EXPECT(strcmp(buffer_text(&joined), buffer_text(&whole)) == 0);
    }
}
