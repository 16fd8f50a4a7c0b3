#include "runtimes/recognition.h"

#include "base/text.h"
#include "runtimes/runtime.h"

#include <ctype.h>
#include <gelf.h>

enum {
    MAX_VERSION_BYTES = 24
};

bool hotspot_recognize(struct image *image, const char *path)
{
    return text_starts_with(text_basename(path), "libjvm.so") &&
           runtime_defines(image, "gHotSpotVMStructs");
}

bool luajit_recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "luaJIT_setmode");
}

bool v8_recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "v8dbg_SmiTagMask") ||
           runtime_defines(image, "_ZN2v88internal7Version6major_E");
}

bool version_in(struct cursor bytes, const char *marker, struct buffer *out)
{
    const uint8_t *found;
    while (cursor_left(&bytes) && (found = memmem(bytes.data + bytes.offset, cursor_left(&bytes),
                                                  marker, strlen(marker)))) {
        cursor_seek(&bytes, found - bytes.data + strlen(marker));
        size_t length = 0;
        for (uint8_t next; length < MAX_VERSION_BYTES &&
                           (isdigit(next = cursor_u8(&bytes)) || (length && next == '.'));
             length++)
            buffer_add_char(out, (char)next);
        if (length)
            return true;
    }
    return false;
}

bool version_in_image(struct image *image, const char *marker, struct buffer *out)
{
    size_t count = 0;
    elf_getphdrnum(image_elf(image), &count);
    /* Code comes first, and so is read only if the marker is nowhere else. */
    for (GElf_Phdr segment; count--;)
        if (gelf_getphdr(image_elf(image), (int)count, &segment) && segment.p_type == PT_LOAD &&
            version_in(image_bytes_at(image, segment.p_vaddr), marker, out))
            return true;
    return false;
}
