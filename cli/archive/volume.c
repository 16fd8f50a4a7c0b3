#include "archive/volume.h"

#include "base/memory.h"
#include "base/text.h"
#include "blocks/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <lzma.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
    MAX_XZ_INDEX_BYTES = 1 << 20,
    MAX_XZ_INDEX_MEMORY = 64 << 20,
    STEP_BYTES = 32 << 10,
};

static const char *const suffixes[] = {
    "", ".xz", ".zst", ".gz", ".bz2", ".bz", ".lzma", ".Z", ".z"
};

size_t volume_plain_length(const char *path)
{
    for (size_t i = 1; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(path, suffixes[i]))
            return strlen(path) - strlen(suffixes[i]);
    return strlen(path);
}

char *volume_find_part(const char *archive, const char *part)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO(free) char *path = xasprintf("%s.%s%s", archive, part, suffixes[i]);
        if (access(path, F_OK) == 0)
            return take(&path);
    }
    return NULL;
}

char *volume_find(const char *archive, uint32_t number)
{
    AUTO(free) char *part = xasprintf("%" PRIu32, number);
    return volume_find_part(archive, part);
}

bool volume_is_packed(const char *archive, uint32_t number)
{
    AUTO(free) char *path = volume_find(archive, number);
    return path && (text_ends_with(path, ".xz") || text_ends_with(path, ".zst"));
}

static bool read_at(int fd, uint64_t offset, size_t size, struct buffer *out)
{
    if (pread(fd, buffer_reserve(out, size), size, offset) != (ssize_t)size)
        return false;
    out->size += size;
    return true;
}

static void xz_index_free(lzma_index *index)
{
    lzma_index_end(index, NULL);
}
DEFINE_AUTO(xz_index_free, lzma_index *)
DEFINE_AUTO_VALUE(lzma_end, lzma_stream)

/* The table of blocks of a file that is one stream, as xz writes it; else NULL. */
static lzma_index *xz_read_index(int fd, uint64_t file_size)
{
    AUTO(buffer_release) struct buffer footer = { 0 }, bytes = { 0 };
    AUTO(xz_index_free) lzma_index *index = NULL;
    uint64_t footer_at = file_size - LZMA_STREAM_HEADER_SIZE, memory = MAX_XZ_INDEX_MEMORY;
    lzma_stream_flags flags;
    bool whole = read_at(fd, footer_at, LZMA_STREAM_HEADER_SIZE, &footer) &&
                 lzma_stream_footer_decode(&flags, (uint8_t *)footer.data) == LZMA_OK &&
                 flags.backward_size <= MAX_XZ_INDEX_BYTES &&
                 read_at(fd, footer_at - flags.backward_size, flags.backward_size, &bytes) &&
                 lzma_index_buffer_decode(&index, &memory, NULL, (uint8_t *)bytes.data,
                                          &(size_t){ 0 }, bytes.size) == LZMA_OK &&
                 lzma_index_stream_flags(index, &flags) == LZMA_OK &&
                 lzma_index_file_size(index) == file_size;
    return whole ? take(&index) : NULL;
}

/* Stops at `until`, which spares the rest of the block, and so its checksum too: damage then shows
 * as it does in a plain volume. */
static bool xz_read_block(int fd, const lzma_index_iter *place, uint64_t from, uint64_t until,
                          struct buffer *out)
{
    uint8_t packed[STEP_BYTES], plain[STEP_BYTES];
    uint64_t packed_at = place->block.compressed_file_offset;
    ssize_t size = pread(fd, packed, sizeof(packed), packed_at);
    if (size <= 0)
        return false;
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    lzma_block block = { .header_size = lzma_block_header_size_decode(packed[0]),
                         .check = place->stream.flags->check,
                         .filters = filters };
    if (block.header_size > size || lzma_block_header_decode(&block, NULL, packed) != LZMA_OK)
        return false;
    AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_block_decoder(&stream, &block);
    for (const lzma_filter *filter = filters; filter->id != LZMA_VLI_UNKNOWN; filter++)
        free(filter->options);

    uint64_t at = place->block.uncompressed_file_offset;
    while (at < until && status == LZMA_OK) {
        if (!stream.avail_in) {
            size =
                pread(fd, packed, sizeof(packed), packed_at + block.header_size + stream.total_in);
            stream.next_in = packed;
            stream.avail_in = MAX(size, 0);
        }
        stream.next_out = plain;
        stream.avail_out = MIN(sizeof(plain), (at < from ? from : until) - at);
        status = lzma_code(&stream, LZMA_RUN);
        if (at >= from)
            buffer_add(out, plain, stream.next_out - plain);
        at += stream.next_out - plain;
    }
    return at == until && (status == LZMA_OK || status == LZMA_STREAM_END);
}

static bool xz_read(int fd, const lzma_index *index, uint64_t from, uint64_t until,
                    struct buffer *out)
{
    lzma_index_iter place;
    lzma_index_iter_init(&place, index);
    while (from < until && !lzma_index_iter_locate(&place, from)) {
        uint64_t end =
            MIN(until, place.block.uncompressed_file_offset + place.block.uncompressed_size);
        if (!xz_read_block(fd, &place, from, end, out))
            return false;
        from = end;
    }
    return from == until;
}

DEFINE_AUTO(ZSTD_freeDCtx, ZSTD_DCtx *)

/* A zstd file has no table of blocks, so what comes before `from` is unpacked and dropped. That is
 * quick, and libpcp would write all of the file to the disk. */
static bool zstd_read(int fd, uint64_t from, uint64_t until, size_t max_bytes, struct buffer *out)
{
    AUTO(ZSTD_freeDCtx) ZSTD_DCtx *stream = ZSTD_createDCtx();
    AUTO(free) char *packed = xmalloc(ZSTD_DStreamInSize());
    AUTO(free) char *plain = xmalloc(ZSTD_DStreamOutSize());
    ZSTD_inBuffer in = { .src = packed };
    bool ends_frame = false;
    for (uint64_t at = 0; stream && at < until;) {
        if (in.pos == in.size) {
            ssize_t size = read(fd, packed, ZSTD_DStreamInSize());
            if (size <= 0 && ends_frame)
                return size == 0 && at >= from;
            in = (ZSTD_inBuffer){ packed, MAX(size, 0), 0 };
        }
        ZSTD_outBuffer part = { plain, MIN(ZSTD_DStreamOutSize(), (at < from ? from : until) - at),
                                0 };
        size_t status = ZSTD_decompressStream(stream, &part, &in);
        if (ZSTD_isError(status) || (!in.size && !part.pos) ||
            (at >= from && part.pos > max_bytes - out->size))
            return false;
        ends_frame = status == 0;
        if (at >= from)
            buffer_add(out, plain, part.pos);
        at += part.pos;
    }
    return stream && from <= until;
}

bool volume_read(const char *archive, uint32_t number, uint64_t from, uint64_t until,
                 size_t max_bytes, struct buffer *out)
{
    AUTO(free) char *path = volume_find(archive, number);
    AUTO(close) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) < 0)
        return false;
    if (text_ends_with(path, ".zst"))
        return zstd_read(fd, from, until, max_bytes, out);
    AUTO(xz_index_free)
    lzma_index *index = text_ends_with(path, ".xz") ? xz_read_index(fd, facts.st_size) : NULL;
    if (!index && path[volume_plain_length(path)])
        return false;
    until = MIN(until, index ? lzma_index_uncompressed_size(index) : (uint64_t)facts.st_size);
    if (from > until || until - from > max_bytes - out->size)
        return false;
    return index ? xz_read(fd, index, from, until, out) : read_at(fd, from, until - from, out);
}
