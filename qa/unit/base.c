#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/text.h"
#include "support/unit.h"

TEST(a_cursor_yields_zeros_past_its_end_and_remembers)
{
    static const char bytes[16] = "\x01\x00\x00\x00xy";
    struct cursor cursor = cursor_over(bytes, 6);
    EXPECT_INT(cursor_u32(&cursor), 1);
    EXPECT(!cursor.overrun);
    EXPECT_STR(cursor_string(&cursor), "");
    EXPECT_INT(cursor_u64(&cursor), 0);
    EXPECT(cursor.overrun);
}

TEST(a_slice_whose_size_overflows_is_empty)
{
    struct cursor cursor = cursor_over("12345678", 8);
    EXPECT_INT(cursor_slice(&cursor, 1ULL << 61, 8).size, 0);
    EXPECT(cursor.overrun);
}

TEST(a_map_agrees_with_an_array_through_random_changes)
{
    AUTO(map_release) struct map map = { 0 };
    uint64_t expected[500] = { 0 };
    unsigned seed = 1;
    for (int step = 0; step < 50000; step++) {
        uint64_t key = rand_r(&seed) % COUNT_OF(expected);
        expected[key] = rand_r(&seed) % 3;
        map_set_number(&map, key << 12, expected[key]);
    }
    size_t present = 0;
    for (uint64_t key = 0; key < COUNT_OF(expected); key++) {
        EXPECT_INT(map_number(&map, key << 12), expected[key]);
        present += expected[key] != 0;
    }
    EXPECT_INT(map.count, present);
}

TEST(names_keep_their_number_and_address_as_the_table_grows)
{
    AUTO(names_free) struct names *names = names_new();
    name_id first = names_intern_text(names, "main");
    const char *text = names_text(names, first);
    for (int i = 0; i < 50000; i++) {
        AUTO(free) char *other = xasprintf("function_%d", i);
        EXPECT_INT(names_intern_text(names, other), i + 2);
    }
    EXPECT_INT(names_intern(names, "mainly", 4), first);
    EXPECT(names_text(names, first) == text);
}

TEST(printable_text_keeps_letters_and_escapes_what_a_terminal_would_obey)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    text_add_printable(&out, "caf\xc3\xa9\x1b[2J\n\xff\xc2\x9b");
    EXPECT_STR(buffer_text(&out), "caf\xc3\xa9\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}
