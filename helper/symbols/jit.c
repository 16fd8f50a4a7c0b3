#include "symbols/jit.h"

#include "base/file.h"
#include "base/memory.h"
#include "symbols/code_history.h"
#include "symbols/text_cursor.h"

#include <sys/stat.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    MAX_CHUNKS_PER_REFRESH = 4096,
    MAX_NAME_BYTES = 4096,
    STDIO_BLOCK_BYTES = 1024, /* every buffer size of stdio is a multiple of this */

    DUMP_MAGIC = 0x4a695444,
    DUMP_HAS_CPU_TIMESTAMPS = 1,
    DUMP_CODE_LOAD = 0,
    DUMP_CODE_MOVE = 1,
};

struct jit_file {
    int fd;
    struct code_history *history;
    uint64_t offset; /* of the first byte not yet parsed */
    struct stat seen;
    uint8_t last_parsed[128];
    bool foreign_clock;
};

/* Each parses a chunk that starts at the file's offset, and returns how far to move on. */
typedef uint64_t chunk_parser(struct jit_file *file, struct cursor chunk);
static chunk_parser parse_perf_map, parse_dump;
static chunk_parser *const parsers[] = { [JIT_PERF_MAP] = parse_perf_map, [JIT_DUMP] = parse_dump };

struct jit_names {
    struct jit_file files[COUNT_OF(parsers)];
};

static void add_map_line(struct jit_file *file, struct cursor line)
{
    struct code_range range = { 0 };
    range.start = cursor_hex_field(&line);
    range.size = cursor_hex_field(&line);
    const char *name = (const char *)line.data + line.offset;
    size_t left = cursor_left(&line);
    size_t length = strnlen(name, left < MAX_NAME_BYTES ? left : MAX_NAME_BYTES);
    while (length && (name[length - 1] == '\r' || name[length - 1] == ' '))
        length--;
    if (!line.overrun)
        code_history_add(file->history, range, name, length);
}

static uint64_t parse_perf_map(struct jit_file *file, struct cursor chunk)
{
    for (struct cursor line; cursor_line(&chunk, &line);)
        add_map_line(file, line);
    if (!chunk.offset && chunk.size == CHUNK_BYTES)
        return chunk.size;
    /* A last line without a line break counts, unless the rest is likely in the writer's buffer. */
    if (!chunk.offset && (file->offset + chunk.size) % STDIO_BLOCK_BYTES)
        add_map_line(file, chunk);
    return chunk.offset;
}

static uint64_t parse_dump_header(struct jit_file *file, struct cursor chunk)
{
    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header;
    cursor_copy(&chunk, &header, sizeof(header));
    file->foreign_clock = header.flags & DUMP_HAS_CPU_TIMESTAMPS;
    return header.magic == DUMP_MAGIC && header.size >= sizeof(header) ? header.size : 0;
}

/* False until the record has arrived as far as it is needed, which is up to the code. */
static bool add_dump_record(struct jit_file *file, uint32_t type, uint64_t time_ns,
                            struct cursor body)
{
    struct code_range range = { .time_ns = file->foreign_clock ? 0 : time_ns };
    const char *name = NULL;
    cursor_bytes(&body, 16); /* pid, tid, and an address that repeats the code's */
    if (type == DUMP_CODE_MOVE)
        name = code_history_find(file->history, cursor_u64(&body), UINT64_MAX);
    range.start = cursor_u64(&body);
    range.size = cursor_u64(&body);
    cursor_u64(&body); /* serial number */
    if (type == DUMP_CODE_LOAD)
        name = cursor_string(&body);
    if (name && !body.overrun)
        code_history_add(file->history, range, name, strnlen(name, MAX_NAME_BYTES));
    return !body.overrun;
}

/* The format is in Linux's tools/perf/Documentation/jitdump-specification.txt. */
static uint64_t parse_dump(struct jit_file *file, struct cursor chunk)
{
    if (file->offset == 0)
        return parse_dump_header(file, chunk);
    for (uint64_t at = 0;;) {
        struct {
            uint32_t type, size;
            uint64_t time_ns;
        } record;
        cursor_seek(&chunk, at);
        cursor_copy(&chunk, &record, sizeof(record));
        if (record.size < sizeof(record))
            return at;
        size_t wanted = record.size - sizeof(record), left = cursor_left(&chunk);
        struct cursor body = cursor_slice(&chunk, wanted < left ? wanted : left, 1);
        bool can_complete = wanted > left && (at > 0 || chunk.size < CHUNK_BYTES);
        if ((record.type == DUMP_CODE_LOAD || record.type == DUMP_CODE_MOVE) &&
            !add_dump_record(file, record.type, record.time_ns, body) && can_complete)
            return at;
        at += record.size;
    }
}

static void start_over(struct jit_file *file, int fd)
{
    code_history_free(file->history);
    *file = (struct jit_file){ .fd = fd, .history = fd >= 0 ? code_history_new() : NULL };
}

/* The bytes before the offset, as far as the file reached when they were parsed. */
static void read_last_parsed(const struct jit_file *file, uint8_t *out)
{
    uint64_t end =
        (off_t)file->offset < file->seen.st_size ? (off_t)file->offset : file->seen.st_size;
    size_t size = end < sizeof(file->last_parsed) ? end : sizeof(file->last_parsed);
    memset(out, 0, sizeof(file->last_parsed));
    if (pread(file->fd, out, size, end - size) < 0)
        out[0] = 1;
}

static void refresh_file(struct jit_file *file, chunk_parser *parse)
{
    struct stat now;
    if (file->fd < 0 || fstat(file->fd, &now) < 0 || file_is_hollow(&now) ||
        (now.st_size == file->seen.st_size &&
         memcmp(&now.st_mtim, &file->seen.st_mtim, sizeof(now.st_mtim)) == 0))
        return;
    /* The JVM writes its whole map anew, into the same file. */
    uint8_t last_parsed[sizeof(file->last_parsed)];
    read_last_parsed(file, last_parsed);
    if (memcmp(last_parsed, file->last_parsed, sizeof(last_parsed)) != 0)
        start_over(file, file->fd);

    AUTO(free) char *chunk = xmalloc(CHUNK_BYTES);
    uint64_t step = 1;
    for (int i = 0; step && i < MAX_CHUNKS_PER_REFRESH; i++) {
        ssize_t size = pread(file->fd, chunk, CHUNK_BYTES, file->offset);
        step = size > 0 ? parse(file, cursor_over(chunk, size)) : 0;
        file->offset += step;
    }
    file->seen = now;
    if (step) /* there is more for next time */
        file->seen.st_size = file->offset;
    read_last_parsed(file, file->last_parsed);
}

struct jit_names *jit_names_new(void)
{
    struct jit_names *names = xcalloc(1, sizeof(*names));
    for (size_t format = 0; format < COUNT_OF(parsers); format++)
        names->files[format].fd = -1;
    return names;
}

void jit_names_free(struct jit_names *names)
{
    for (size_t format = 0; names && format < COUNT_OF(parsers); format++)
        jit_names_set_file(names, format, -1);
    free(names);
}

void jit_names_set_file(struct jit_names *names, enum jit_format format, int fd)
{
    close_at_scope_end(&names->files[format].fd);
    start_over(&names->files[format], fd);
}

void jit_names_refresh(struct jit_names *names)
{
    for (size_t format = 0; format < COUNT_OF(parsers); format++)
        refresh_file(&names->files[format], parsers[format]);
}

const char *jit_names_find(struct jit_names *names, uint64_t address, uint64_t time_ns)
{
    const struct code_history *dump = names->files[JIT_DUMP].history;
    const struct code_history *map = names->files[JIT_PERF_MAP].history;
    const char *name = dump ? code_history_find(dump, address, time_ns) : NULL;
    return name || !map ? name : code_history_find(map, address, time_ns);
}
