#include "support/unit.h"

#include "base/file.h"
#include "symbols/jit.h"

#include <sys/mman.h>

struct writer {
    struct jit_names *names;
    int fd;
};

static struct writer writer_of(enum jit_format format)
{
    struct writer writer = { jit_names_new(), memfd_create("jit", 0) };
    jit_names_set_file(writer.names, format, writer.fd);
    return writer;
}

static void writer_release(struct writer *writer)
{
    jit_names_free(writer->names);
}
DEFINE_AUTO_VALUE(writer_release, struct writer)

static void append_bytes(struct writer *writer, const void *bytes, size_t size)
{
    EXPECT(file_write_all(writer->fd, bytes, size));
    jit_names_refresh(writer->names);
}

static void append(struct writer *writer, const char *text)
{
    append_bytes(writer, text, strlen(text));
}

static const char *name_at(struct writer *writer, uint64_t address, uint64_t time_ns)
{
    const char *name = jit_names_find(writer->names, address, time_ns);
    return name ? name : "none";
}

TEST(a_later_line_hides_only_the_addresses_it_covers)
{
    AUTO(writer_release) struct writer map = writer_of(JIT_PERF_MAP);
    append(&map, "10000 100000 large\n");
    EXPECT_STR(name_at(&map, 0x203ff, 0), "large");
    append(&map, "203f0 20 small\n");
    EXPECT_STR(name_at(&map, 0x203ef, 0), "large");
    EXPECT_STR(name_at(&map, 0x2040f, 0), "small");
    EXPECT_STR(name_at(&map, 0x20410, 0), "large");
    append(&map, "20000 1000 latest\n");
    EXPECT_STR(name_at(&map, 0x20400, 0), "latest");
    EXPECT_STR(name_at(&map, 0xffff, 0), "none");
    EXPECT_STR(name_at(&map, 0x110000, 0), "none");
}

TEST(lines_are_read_as_runtimes_write_them_and_the_rest_are_passed_over)
{
    AUTO(writer_release) struct writer map = writer_of(JIT_PERF_MAP);
    append(&map, "0x00007F0000001000 0x0000000000000010 void App.run(int, long)\n"
                 "\nnonsense\n2000\n2000 10\n2000 0 empty\n2000 ffffffffffffffff endless\n"
                 "2000 10x joined\n"
                 "3000\t10\tJS:*leaf /a b.js:1:14\r\n"
                 "4000 10 unended");
    EXPECT_STR(name_at(&map, 0x7f0000001000, 0), "void App.run(int, long)");
    EXPECT_STR(name_at(&map, 0x2000, 0), "none");
    EXPECT_STR(name_at(&map, 0x3000, 0), "JS:*leaf /a b.js:1:14");
    EXPECT_STR(name_at(&map, 0x4000, 0), "unended");
}

TEST(a_line_cut_by_the_writers_buffer_waits_for_its_rest)
{
    AUTO(writer_release) struct writer map = writer_of(JIT_PERF_MAP);
    AUTO(buffer_release) struct buffer block = { 0 };
    buffer_printf(&block, "%4083s\n1000 10 half", "");
    append(&map, buffer_text(&block));
    EXPECT_STR(name_at(&map, 0x1000, 0), "none");
    append(&map, "way\n");
    EXPECT_STR(name_at(&map, 0x1000, 0), "halfway");
}

TEST(a_map_that_is_written_anew_is_read_anew)
{
    AUTO(writer_release) struct writer map = writer_of(JIT_PERF_MAP);
    append(&map, "1000 10 gone\n");
    lseek(map.fd, 0, SEEK_SET);
    append(&map, "2000 10 first of the new\n");
    EXPECT_STR(name_at(&map, 0x1000, 0), "none");
    EXPECT_STR(name_at(&map, 0x2000, 0), "first of the new");
}

TEST(an_endless_map_forgets_its_oldest_lines)
{
    AUTO(writer_release) struct writer map = writer_of(JIT_PERF_MAP);
    AUTO(buffer_release) struct buffer text = { 0 };
    buffer_printf(&text, "%100000s\n", "an overlong line");
    for (unsigned i = 1; i <= 1100000; i++)
        buffer_printf(&text, "%x0 10 f%u\n", i, i % 7);
    append(&map, buffer_text(&text));
    EXPECT_STR(name_at(&map, 0x10, 0), "none");
    EXPECT_STR(name_at(&map, 700001 * 0x10, 0), "f1");
    EXPECT_STR(name_at(&map, 1100000 * 0x10, 0), "f6");
}

static void add_dump_header(struct buffer *out, uint64_t flags)
{
    const uint32_t fields[] = { 0x4a695444, 1, 40, 62, 0, 1234, 0, 0 };
    buffer_add(out, fields, sizeof(fields));
    buffer_add_u64(out, flags);
}

static void add_record(struct buffer *out, uint32_t type, uint64_t time_ns, uint32_t body_bytes)
{
    buffer_add_u32(out, type);
    buffer_add_u32(out, 16 + body_bytes);
    buffer_add_u64(out, time_ns);
}

static void add_load(struct buffer *out, uint64_t time_ns, uint64_t start, int size,
                     const char *name)
{
    add_record(out, 0, time_ns, 40 + strlen(name) + 1 + size);
    const uint64_t fields[] = { 0, start, start, size, 0 };
    buffer_add(out, fields, sizeof(fields));
    buffer_add_string(out, name);
    buffer_printf(out, "%*s", size, "");
}

TEST(a_jitdump_tells_what_was_at_an_address_at_each_time_however_it_arrives)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    add_dump_header(&bytes, 0);
    add_load(&bytes, 100, 0x1000, 16, "first");
    add_record(&bytes, 2, 150, 8); /* line numbers */
    buffer_add_u64(&bytes, 0);
    add_load(&bytes, 160, 0x100000, 70000, "large");
    add_record(&bytes, 1, 170, 48);
    buffer_add(&bytes, (uint64_t[]){ 0, 0x2000, 0x1000, 0x2000, 16, 0 }, 48);
    add_load(&bytes, 200, 0x1000, 16, "second");

    const size_t steps[] = { bytes.size, 7 };
    for (size_t i = 0; i < 2; i++) {
        AUTO(writer_release) struct writer dump = writer_of(JIT_DUMP);
        for (size_t at = 0; at < bytes.size; at += steps[i])
            append_bytes(&dump, bytes.data + at,
                         steps[i] < bytes.size - at ? steps[i] : bytes.size - at);
        EXPECT_STR(name_at(&dump, 0x1000, 99), "first");
        EXPECT_STR(name_at(&dump, 0x1000, 199), "first");
        EXPECT_STR(name_at(&dump, 0x1000, 200), "second");
        EXPECT_STR(name_at(&dump, 0x2000, 200), "first");
        EXPECT_STR(name_at(&dump, 0x110000, 200), "large");
    }
}

TEST(times_of_another_clock_are_ignored)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    add_dump_header(&bytes, 1);
    add_load(&bytes, 100, 0x1000, 16, "first");
    add_load(&bytes, 200, 0x1000, 16, "second");
    add_record(&bytes, 0, 300, -16); /* of no length: damaged */
    AUTO(writer_release) struct writer dump = writer_of(JIT_DUMP);
    append_bytes(&dump, bytes.data, bytes.size);
    EXPECT_STR(name_at(&dump, 0x1000, 150), "second");
}
