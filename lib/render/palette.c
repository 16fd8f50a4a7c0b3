#include "render/palette.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/frame.h"
#include "model/spelling.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Each lies within the range of flamegraph.pl's palette of that name, less the shades that are too
 * dark to read a label on. */
#define HOT 0xee6a30, 0xfecd36
#define MEM 0x00c878, 0x00efd1
#define IO 0x7482e0, 0x8b8bf4
#define RED 0xec6262, 0xfe8181
#define GREEN 0x48c848, 0x6df06d
#define BLUE 0x7480e6, 0x8b8bfe
#define AQUA 0x46b4b4, 0x6ddbdb
#define YELLOW 0xc8c43a, 0xe5e545
#define PURPLE 0xd46cd4, 0xfe8bfe
#define ORANGE 0xe07c00, 0xfe9a00

static unsigned classify_mixed(const char *frame, char mark)
{
    if (text_equal(frame, FRAME_TRUNCATED))
        return 5;
    if (text_starts_with(frame, FRAME_UNKNOWN) || (frame[0] == '[' && strstr(frame, "+0x")))
        return 4;
    return mark == 'k' ? 3 : mark == 'j' ? 2 : mark == 'i' ? 1 : 0;
}

static bool in_java_package(const char *frame)
{
    static const char *const roots[] = { "java/", "javax/", "jdk/", "net/",
                                         "org/",  "com/",   "io/",  "sun/" };
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (text_starts_with(frame + (frame[0] == 'L'), roots[i]))
            return true;
    return false;
}

/* In the palettes of languages, families 0 to 2 are native code, C++ and the kernel. */
static unsigned classify_native(const char *frame, char mark)
{
    return strstr(frame, "::") ? 1 : mark == 'k' ? 2 : 0;
}

static unsigned classify_java(const char *frame, char mark)
{
    if (mark == 'i')
        return 4;
    if (mark == 'j' || in_java_package(frame) || strstr(frame, ":::"))
        return 3;
    return classify_native(frame, mark);
}

static unsigned classify_js(const char *frame, char mark)
{
    const char *slash = strchr(frame, '/');
    if (mark == 'j')
        return slash ? 3 : 4;
    if (strstr(frame, "::"))
        return 1;
    if ((slash && strstr(slash, ".js")) || text_equal(frame, " "))
        return 3;
    return strchr(frame, ':') ? 4 : classify_native(frame, mark);
}

static unsigned classify_perl(const char *frame, char mark)
{
    bool is_perl =
        mark == 'j' || (!strstr(frame, "::") && (strstr(frame, "Perl") || strstr(frame, ".pl")));
    return is_perl ? 3 : classify_native(frame, mark);
}

static unsigned classify_chain(const char *frame, char mark)
{
    (void)frame;
    return mark == 'w';
}

static unsigned classify_offcpu(const char *frame, char mark)
{
    if (text_equal(frame, FRAME_SLEEPING))
        return 3;
    if (frame_is_runnable(frame))
        return 4;
    if (text_equal(frame, FRAME_TRUNCATED))
        return 5;
    return mark == 'k' ? 2 : mark == 'j';
}

static unsigned classify_sides(const char *frame, char mark)
{
    if (text_equal(frame, FRAME_TRUNCATED))
        return 5;
    if (mark == 'w')
        return 4;
    if (*frame == '[' && spelling_is_state(frame))
        return 3;
    return mark == 'k' ? 2 : mark == 'j';
}

static unsigned classify_dump(const char *frame, char mark)
{
    if (text_equal(frame, FRAME_DEADLOCK))
        return 5;
    if (text_starts_with(frame, FRAME_LOCK) || text_starts_with(frame, FRAME_HOLDER))
        return 4;
    if (*frame == '[' && spelling_is_state(frame))
        return 3;
    return mark == 'k' ? 2 : mark == 'j';
}

static unsigned classify_vfs(const char *frame, char mark)
{
    if (text_equal(frame, FRAME_BUFFERED) || text_equal(frame, FRAME_SYNC))
        return 3;
    static const char *const labels[] = { FRAME_READ, FRAME_WRITE, FRAME_COPY, FRAME_TRUNCATED };
    for (unsigned i = 0; i < COUNT_OF(labels); i++)
        if (text_equal(frame, labels[i]))
            return 2 + i;
    return mark == 'j';
}

/* clang-format off */
#define NATIVE_FAMILIES { RED, "native" }, { YELLOW, "C++" }, { ORANGE, "kernel" }
#define PLAIN(name, background, shades) { name, background, NULL, { { shades, PALETTE_NO_MEANING } } }

#define SIDES(name, words, other) { name, "blue", classify_sides, \
      { { 0x86a4f0, 0xb4c8fa, "waiter" }, { 0x62c8bc, 0x9ce2d4, "waiter's language" }, \
        { 0xb0a4e8, 0xcec6f4, "waiter's kernel" }, { 0xc9cfd8, 0xc9cfd8, words }, \
        { 0xf4845a, 0xfbbc68, other }, { 0xd6a0dc, 0xd6a0dc, "truncated stacks" } } }

const struct palette palettes[] = {
    { "mixed", NULL, classify_mixed,
      { { 0xf4845a, 0xfdd070, "native" }, { 0xf7c9a8, 0xfde6bb, "inlined" },
        { 0x6cc486, 0xb4e082, "language" }, { 0x78aee8, 0xa5d4f2, "kernel" },
        { 0xc4b8ac, 0xdad2c8, "no symbol" }, { 0xd6a0dc, 0xd6a0dc, "truncated stacks" } } },
    { "offcpu", "blue", classify_offcpu,
      { { 0x86a4f0, 0xb4c8fa, "native" }, { 0x62c8bc, 0x9ce2d4, "language" },
        { 0xb0a4e8, 0xcec6f4, "kernel" }, { 0xb8c4d2, 0xb8c4d2, "sleeping" },
        { 0xf6b45c, 0xf6b45c, "waiting for a CPU" }, { 0xd6a0dc, 0xd6a0dc, "truncated stacks" } } },
    { "wall", "grey", NULL,
      { { 0xf4845a, 0xfbbc68, "mostly on a CPU" }, { 0x86a4f0, 0xb4c8fa, "mostly off the CPUs" } } },
    { "vfs", "blue", classify_vfs,
      { { 0x86a4f0, 0xb4c8fa, "native" }, { 0x62c8bc, 0x9ce2d4, "language" },
        { 0x8ed477, 0x8ed477, "read" }, { 0xf6a05c, 0xf6a05c, "written" },
        { 0xeed964, 0xeed964, "copied in the kernel" }, { 0xd6a0dc, 0xd6a0dc, "truncated stacks" } } },
    { "dump", "blue", classify_dump,
      { { 0x86a4f0, 0xb4c8fa, "native" }, { 0x62c8bc, 0x9ce2d4, "language" },
        { 0xb0a4e8, 0xcec6f4, "kernel" }, { 0xc9cfd8, 0xc9cfd8, "states" },
        { 0xf6b45c, 0xf6b45c, "locks and their holders" }, { 0xf4705a, 0xf4705a, "deadlocks" } } },
    SIDES("lock", "the lock, and states", "holder"),
    SIDES("offwake", "states", "waker"),
    PLAIN("hot", "yellow", HOT),
    PLAIN("mem", "green", MEM),
    PLAIN("io", "blue", IO),
    PLAIN("wakeup", "blue", AQUA),
    { "chain", "blue", classify_chain, { { BLUE, "blocked" }, { AQUA, "waker" } } },
    { "java", "yellow", classify_java, { NATIVE_FAMILIES, { GREEN, "Java" }, { AQUA, "inlined" } } },
    { "js", "yellow", classify_js,
      { NATIVE_FAMILIES, { GREEN, "JavaScript" }, { AQUA, "built in" } } },
    { "perl", "yellow", classify_perl, { NATIVE_FAMILIES, { GREEN, "Perl" } } },
    PLAIN("red", "grey", RED),
    PLAIN("green", "grey", GREEN),
    PLAIN("blue", "grey", BLUE),
    PLAIN("aqua", "grey", AQUA),
    PLAIN("yellow", "grey", YELLOW),
    PLAIN("purple", "grey", PURPLE),
    PLAIN("orange", "grey", ORANGE),
    { 0 },
};
/* clang-format on */

struct error *palette_find(const char *name, const struct palette **out)
{
    AUTO(buffer_release) struct buffer choices = { 0 };
    for (*out = palettes; (*out)->name; ++*out) {
        if (strcasecmp((*out)->name, name) == 0)
            return NULL;
        buffer_printf(&choices, "%s%s", choices.size ? ", " : "", (*out)->name);
    }
    *out = palettes;
    return error_new(ERROR_USAGE, "no palette is called '%.40s': use one of %s", name,
                     buffer_text(&choices));
}

bool palette_suits_java(const struct names *names)
{
    static const char *const endings[] = { ".java", ".kt", ".scala", ".groovy", ".clj" };
    size_t all = 0, java = 0;
    for (name_id id = 0; id < names_count(names); id++) {
        struct spelling parts = spelling_of(names_text(names, id), names_length(names, id));
        if (parts.mark != 'j' || !parts.file)
            continue;
        all++;
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            size_t length = strlen(endings[i]);
            java += parts.file_length > length &&
                    memcmp(parts.file + parts.file_length - length, endings[i], length) == 0;
        }
    }
    return java && java >= all - all / 10;
}

struct error *palette_background(const char *name, struct background *out)
{
    static const struct {
        const char *name;
        struct background colors;
    } gradients[] = {
        { "yellow", { 0xeeeeee, 0xeeeeb0 } }, { "blue", { 0xeeeeee, 0xe0e0ff } },
        { "green", { 0xeef2ee, 0xe0ffe0 } },  { "grey", { 0xf8f8f8, 0xe8e8e8 } },
        { "gray", { 0xf8f8f8, 0xe8e8e8 } },
    };
    for (size_t i = 0; i < COUNT_OF(gradients); i++) {
        if (strcasecmp(gradients[i].name, name) == 0) {
            *out = gradients[i].colors;
            return NULL;
        }
    }
    if (!color_parse(name, &out->top))
        return error_new(
            ERROR_USAGE,
            "no background is called '%.40s': use yellow, blue, green, grey or #rrggbb", name);
    out->bottom = out->top;
    return NULL;
}

const struct family *palette_family(const struct palette *palette, const char *frame, size_t length)
{
    if (text_equal(frame, "-") || text_equal(frame, "--"))
        return NULL;
    if (!palette->classify)
        return palette->families;
    return &palette->families[palette->classify(frame, spelling_of(frame, length).mark)];
}

/* Each letter moves the shade less than the one before. DTrace's module` is passed over. */
static double share_by_start(const char *name, size_t length)
{
    const char *tick = memchr(name, '`', length), *end = name + length;
    double share = 0, step = 0.6;
    for (name = tick ? tick + 1 : name; name < end && step > 0.001; name++) {
        if (isalnum((unsigned char)*name)) {
            share += step * (*name * 7 % 26) / 25;
            step *= 0.4;
        }
    }
    return share;
}

color palette_shade(const struct family *family, const char *frame, size_t length,
                    enum shading shading, uint64_t seed)
{
    if (!family)
        return length == 1 ? 0xc8c8c8 : 0xa0a0a0;
    /* A function keeps its shade from line to line. */
    length = spelling_of(frame, length).function_length;
    double share = shading == SHADING_BY_START
                       ? share_by_start(frame, length)
                       : (XXH3_64bits_withSeed(frame, length, seed) & 0xffff) / 65535.0;
    return color_between(family->from, family->to, share);
}

color color_between(color from, color to, double share)
{
    color result = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int a = from >> shift & 0xff, b = to >> shift & 0xff;
        result |= (color)lround(a + (b - a) * share) << shift;
    }
    return result;
}

static bool parse_hex(const char *digits, color *out)
{
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (digits[count] || (count != 3 && count != 6))
        return false;
    color value = strtoul(digits, NULL, 16);
    *out = count == 6 ? value : ((value & 0xf00) << 8 | (value & 0xf0) << 4 | (value & 0xf)) * 0x11;
    return true;
}

bool color_parse(const char *text, color *out)
{
    if (text[0] == '#')
        return parse_hex(text + 1, out);
    if (strncasecmp(text, "rgb(", 4) != 0)
        return false;
    text += 4;
    *out = 0;
    for (const char *separator = ",,)"; *separator; separator++) {
        char *end;
        unsigned long part = strtoul(text, &end, 10);
        if (end == text || part > 255 || end[strspn(end, " ")] != *separator)
            return false;
        *out = *out << 8 | part;
        text = end + strspn(end, " ") + 1;
    }
    return !*text;
}
