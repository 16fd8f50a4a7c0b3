#include "symbols/debug_search.h"

#include "base/text.h"
#include "symbols/dwarf_view.h"

#include <isa-l/crc.h>
#include <lzma.h>

enum {
    MAX_EMBEDDED_BYTES = 256 << 20,
    XZ_MEMORY_BYTES = 128 << 20,
};

struct search {
    const struct debug_source *source;
    const char *build_id; /* "" if the checksum must decide */
    uint32_t checksum;
    struct debug_file found;
};

void debug_file_release(struct debug_file *found)
{
    elf_file_free(found->file);
    free(found->where);
    *found = (struct debug_file){ 0 };
}

/* A debuglink may name the stripped file itself. */
static bool has_symbols_or_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".symtab") || dwarf_section(file, "info") ||
           dwarf_section(file, "str");
}

static bool belongs(const struct search *search, const struct elf_file *file)
{
    if (*search->build_id)
        return text_equal(file->build_id, search->build_id);
    return crc32_gzip_refl(0, file->bytes.data, file->bytes.size) == search->checksum;
}

/* Takes `where`. */
static void try_file(struct search *search, enum debug_place place, char *where)
{
    AUTO(free) char *owned = where;
    if (search->found.file || !search->source->open)
        return;
    int fd = search->source->open(search->source->context, place, where);
    search->found.pending = fd == DEBUG_PENDING;
    AUTO(elf_file_free) struct elf_file *file = fd >= 0 ? elf_file_open(fd) : NULL;
    if (file && has_symbols_or_dwarf(file) && belongs(search, file))
        search->found = (struct debug_file){ take(&file), place, take(&owned), false };
}

static void try_below_dirs(struct search *search, enum debug_place place, const char *tail)
{
    for (const char *dir = search->source->dirs; dir && *dir;) {
        int length = strcspn(dir, ":");
        if (length)
            try_file(search, place, xasprintf("%.*s%s", length, dir, tail));
        dir += length + (dir[length] == ':');
    }
}

static void try_by_build_id(struct search *search)
{
    if (strlen(search->build_id) <= 2)
        return;
    AUTO(free)
    char *tail = xasprintf("/.build-id/%.2s/%s.debug", search->build_id, search->build_id + 2);
    try_below_dirs(search, DEBUG_IN_TARGET, tail);
    try_below_dirs(search, DEBUG_ON_HOST, tail);
}

static void try_server(struct search *search)
{
    if (*search->build_id)
        try_file(search, DEBUG_BY_SERVER, xstrdup(search->build_id));
}

static int directory_length(const char *path)
{
    return text_basename(path) - path;
}

/* The places are those that GDB tries. */
static void try_debuglink(struct search *search, struct cursor link, const char *path)
{
    const char *name = cursor_string(&link);
    cursor_bytes(&link, -link.offset & 3);
    search->checksum = cursor_u32(&link);
    if (link.overrun || !*name || strchr(name, '/') || *path != '/')
        return;
    AUTO(free) char *beside = xasprintf("%.*s%s", directory_length(path), path, name);
    try_file(search, DEBUG_IN_TARGET, xstrdup(beside));
    try_file(search, DEBUG_IN_TARGET,
             xasprintf("%.*s.debug/%s", directory_length(path), path, name));
    try_below_dirs(search, DEBUG_IN_TARGET, beside);
}

struct debug_file debug_search_separate(const struct debug_source *source,
                                        const struct elf_file *file, const char *path)
{
    struct search search = { .source = source, .build_id = file->build_id };
    try_by_build_id(&search);
    const struct elf_section *link = elf_file_section(file, ".gnu_debuglink");
    if (link)
        try_debuglink(&search, link->bytes, path);
    try_server(&search);
    return search.found;
}

struct debug_file debug_search_build_id(const struct debug_source *source, const char *build_id)
{
    struct search search = { .source = source, .build_id = build_id };
    try_by_build_id(&search);
    try_server(&search);
    return search.found;
}

bool debug_needs_shared(const struct elf_file *file)
{
    return elf_file_section(file, ".gnu_debugaltlink") != NULL;
}

struct debug_file debug_search_shared(const struct debug_source *source,
                                      const struct elf_file *file, enum debug_place place,
                                      const char *where)
{
    struct cursor link = elf_file_section(file, ".gnu_debugaltlink")->bytes;
    const char *name = cursor_string(&link);
    char build_id[BUILD_ID_TEXT_BYTES];
    build_id_format(link, build_id);
    struct search search = { .source = source, .build_id = build_id };
    if (!*build_id)
        return search.found;
    try_by_build_id(&search);
    if (place != DEBUG_BY_SERVER) {
        int length = *name == '/' ? 0 : directory_length(where);
        try_file(&search, place, xasprintf("%.*s%s", length, where, name));
    }
    /* Debian's are under .dwz, which moves with the directory that a package is unpacked into. */
    const char *tail = strstr(name, "/.dwz/");
    if (tail && !strstr(tail, "/../"))
        try_below_dirs(&search, DEBUG_ON_HOST, tail);
    try_server(&search);
    return search.found;
}

struct elf_file *debug_search_embedded(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!section || lzma_stream_decoder(&stream, XZ_MEMORY_BYTES, 0) != LZMA_OK)
        return NULL;
    stream.next_in = section->bytes.data;
    stream.avail_in = section->bytes.size;
    AUTO(buffer_release) struct buffer out = { 0 };
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && out.size < MAX_EMBEDDED_BYTES) {
        stream.avail_out = 65536;
        stream.next_out = (uint8_t *)buffer_reserve(&out, stream.avail_out);
        result = lzma_code(&stream, LZMA_FINISH);
        out.size = stream.total_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? elf_file_from_memory(take(&out.data), out.size) : NULL;
}
