#include "pcp/file_part.h"

#include <nettle/base64.h>
#include <sys/param.h>

enum {
    BLOCK_BYTES = 3 * 16384 /* whole groups of base64 */
};

static void encode_plain(const uint8_t *bytes, size_t size, struct buffer *out)
{
    buffer_add(out, bytes, size);
}

static void encode_escaped(const uint8_t *bytes, size_t size, struct buffer *out)
{
    static const char hex[] = "0123456789abcdef";
    for (size_t at = 0, end = 0; at < size; at = ++end) {
        while (end < size && bytes[end] && bytes[end] < 0x80)
            end++;
        buffer_add(out, bytes + at, end - at);
        if (end < size)
            buffer_add(out, (char[]){ '\\', 'x', hex[bytes[end] >> 4], hex[bytes[end] & 15] }, 4);
    }
}

static void encode_base64(const uint8_t *bytes, size_t size, struct buffer *out)
{
    base64_encode_raw(buffer_reserve(out, BASE64_ENCODE_RAW_LENGTH(size)), size, bytes);
    out->size += BASE64_ENCODE_RAW_LENGTH(size);
}

static const struct {
    void (*encode)(const uint8_t *bytes, size_t size, struct buffer *out);
    /* So many bytes always make so many characters; 0 if there is no such ratio. */
    unsigned bytes, characters;
} encodings[] = {
    [FILE_PART_PLAIN] = { encode_plain, 1, 1 },
    [FILE_PART_ESCAPED] = { encode_escaped, 0, 0 },
    [FILE_PART_BASE64] = { encode_base64, 3, 4 },
};

struct error *file_part_read(int fd, enum file_part_encoding encoding, uint64_t offset,
                             size_t length, struct buffer *out)
{
    unsigned characters = encodings[encoding].characters;
    uint64_t groups = characters ? MIN(offset, INT64_MAX / 2) / characters : 0;
    uint64_t position = groups * encodings[encoding].bytes, skip = offset - groups * characters;
    AUTO(buffer_release) struct buffer text = { 0 };
    while (length) {
        uint8_t block[BLOCK_BYTES];
        ssize_t got = pread(fd, block, sizeof(block), position);
        if (got <= 0)
            return got ? error_errno("cannot read a stored file") : NULL;
        position += got;
        text.size = 0;
        encodings[encoding].encode(block, got, &text);
        size_t skipped = MIN(skip, text.size), wanted = MIN(length, text.size - skipped);
        buffer_add(out, buffer_text(&text) + skipped, wanted);
        skip -= skipped;
        length -= wanted;
    }
    return NULL;
}
