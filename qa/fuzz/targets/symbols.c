/* Lists of names: perf maps, jitdumps and kallsyms; and the spelling of one name. */
#include "fuzz/harness/fuzz.h"

#include "analysis/diff.h"
#include "base/demangle.h"
#include "base/file.h"
#include "model/spelling.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"

static const uint64_t addresses[] = { 0, 0x1000, 0x1010, 0x1030, 0x2000, 0x2fff, UINT64_MAX };

static struct jit_names *jit_names_of(enum jit_format format, int fd)
{
    struct jit_names *names = jit_names_new();
    jit_names_set_file(names, format, dup(fd));
    jit_names_refresh(names);
    return names;
}

/* The file grows while it is read, and that must change no name that the whole file gives. */
static bool read_jit_file(struct cursor input)
{
    enum jit_format format = text_equal(fuzz_chosen->variant, "dump") ? JIT_DUMP : JIT_PERF_MAP;
    size_t half = input.size / 2;
    /* Half a line counts as a line. */
    while (format == JIT_PERF_MAP && half && input.data[half - 1] != '\n')
        half--;
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(cursor_over(input.data, half));
    AUTO(jit_names_free) struct jit_names *grown = jit_names_of(format, file.fd);
    HOLDS(lseek(file.fd, half, SEEK_SET) >= 0 &&
          file_write_all(file.fd, input.data + half, input.size - half));
    jit_names_refresh(grown);
    AUTO(jit_names_free) struct jit_names *whole = jit_names_of(format, file.fd);

    bool named = false;
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        for (uint64_t time_ns = 0; time_ns <= 400; time_ns += 200) {
            const char *name = jit_names_find(whole, addresses[i], time_ns);
            HOLDS(text_equal(name ?: "", jit_names_find(grown, addresses[i], time_ns) ?: ""));
            HOLDS(!name || memmem(input.data, input.size, name, strlen(name)));
            named |= name != NULL;
        }
    }
    return named;
}

static void seed_perf_maps(char **arguments)
{
    fuzz_seed_text(
        "1000 40 first one\n0x1010 0x10 inner\r\n2000 1000 LazyCompile:*f a.js:1\n1000 8 last");
}

static void add_dump_record(struct buffer *out, uint32_t type, uint64_t time_ns,
                            const uint64_t fields[4], const char *name)
{
    size_t field_bytes = (name ? 3 : 4) * sizeof(*fields);
    buffer_add_u32(out, type);
    buffer_add_u32(out, 32 + field_bytes + (name ? strlen(name) + 1 : 0));
    buffer_add(out, (uint64_t[]){ time_ns, 0, 0 }, 3 * sizeof(uint64_t));
    buffer_add(out, fields, field_bytes);
    if (name)
        buffer_add_string(out, name);
}

static void seed_dumps(char **arguments)
{
    AUTO(buffer_release) struct buffer dump = { 0 };
    const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62 };
    buffer_add(&dump, header, sizeof(header));
    add_dump_record(&dump, 0, 100, (uint64_t[4]){ 0x1000, 0x40, 1 }, "first");
    add_dump_record(&dump, 1, 150, (uint64_t[4]){ 0x1000, 0x2000, 0x40, 1 }, NULL);
    add_dump_record(&dump, 2, 200, (uint64_t[4]){ 0 }, NULL);
    add_dump_record(&dump, 0, 300, (uint64_t[4]){ 0x1010, 0x10, 2 }, "second");
    fuzz_seed(dump.data, dump.size);
}

FUZZ_TARGET(perf_map, read_jit_file, seed_perf_maps, "map")
FUZZ_TARGET(jitdump, read_jit_file, seed_dumps, "dump")

/* The list of modules, a NUL, and kallsyms. */
static bool name_kernel(struct cursor input)
{
    const char *modules = cursor_string(&input);
    AUTO(kernel_symbols_free)
    struct kernel_symbols *symbols = kernel_symbols_new(
        fuzz_file_of(input).fd, fuzz_file_of(cursor_over(modules, strlen(modules))).fd);
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const char *name = kernel_symbols_name(symbols, 0xffffffff81000000 | addresses[i]);
        HOLDS(!name || !strchr(name, '\n'));
        named |= name != NULL;
    }
    return named;
}

static void seed_kernel(char **arguments)
{
    static const char input[] =
        "ext4 4096 1 - Live 0xffffffff81002000\n\0"
        "ffffffff81000000 T _stext\nffffffff81001000 T __pfx_read\nffffffff81001010 t read\n"
        "ffffffff81001010 W alias\nffffffff81001020 T _etext\nffffffff81001030 D data\n"
        "ffffffff81002000 t ext4_read\t[ext4]\nffffffff81002f00 t bpf_prog_1\t[bpf]\n";
    fuzz_seed(input, sizeof(input) - 1);
}

FUZZ_TARGET(kallsyms, name_kernel, seed_kernel)

static bool spell(struct cursor input)
{
    AUTO(free) char *symbol = fuzz_text(input);
    size_t length = strlen(symbol);
    struct spelling spelling = spelling_of(symbol, length);
    HOLDS(spelling.function_length <= length);
    HOLDS(!spelling.file || spelling.file + spelling.file_length <= symbol + length);

    AUTO(buffer_release) struct buffer respelled = { 0 }, demangled = { 0 };
    diff_function_name(&respelled, symbol, length);
    diff_without_hex(&respelled, symbol, length);
    demangle_add(&demangled, symbol);
    return !text_equal(buffer_text(&demangled), symbol);
}

static void seed_symbols(char **arguments)
{
    fuzz_seed_text("_ZNSt6vectorIiSaIiEE9push_backERKi.cold@@V_1");
    fuzz_seed_text("_ZN4core3fmt5write17h0123456789abcdefE.llvm.12");
    fuzz_seed_text("_RNvNtCs1234_7mycrate3foo3bar");
    fuzz_seed_text("f+0x1f (a.c:12)_[i]");
    fuzz_seed_text("worker (tid 12)");
}

FUZZ_TARGET(symbol_name, spell, seed_symbols)
