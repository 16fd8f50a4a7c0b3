#include "runtimes/v8/table_search.h"

#include "base/text.h"

#include <gelf.h>
#include <sys/param.h>

enum {
    MIN_BUILTINS = 1000,
    MAX_BUILTINS = 8192,
    MAX_BYTECODES = 256,
    MAX_SEGMENTS = 16,
    MAX_WRITABLE_BYTES = 16 << 20,
    NEARBY_WORDS = 8,
};

struct segments {
    size_t count;
    GElf_Phdr each[MAX_SEGMENTS];
};

static struct segments segments_of(struct image *image)
{
    struct segments all = { 0 };
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(image_elf(image), i, &all.each[all.count]);
         i++)
        all.count += all.each[all.count].p_type == PT_LOAD;
    return all;
}

/* A segment as the process has it, with its pointers filled in. Its bytes last until `storage` is
 * used again. */
static struct cursor live_segment(const struct runtime_target *target, const GElf_Phdr *segment,
                                  struct buffer *storage, uint64_t *address)
{
    uint64_t start = roundup(segment->p_vaddr, sizeof(uint64_t));
    *address = start + target->bias;
    if (!(segment->p_flags & PF_W))
        return image_bytes_at(target->image, start);
    size_t size = MIN(segment->p_memsz, MAX_WRITABLE_BYTES);
    void *bytes = buffer_reserve(storage, size);
    return cursor_over(bytes, remote_read_some(target->memory, *address, bytes, size));
}

static uint64_t word_of(struct cursor segment, uint64_t index)
{
    uint64_t word = 0;
    if (index < segment.size / sizeof(word))
        memcpy(&word, segment.data + index * sizeof(word), sizeof(word));
    return word;
}

/* Nothing says how many there are, but with their padding they fill the code. */
static bool read_table(const struct v8_layout *layout, struct cursor table, uint64_t code_bytes,
                       struct v8_blob *out)
{
    uint64_t filled = 0;
    out->builtins.count = 0;
    cursor_seek(&table, V8_BLOB_TABLE);
    for (uint32_t number = 0; filled < code_bytes && number < MAX_BUILTINS; number++) {
        struct cursor entry = cursor_slice(&table, 1, layout->blob_entry_bytes);
        uint64_t offset = cursor_u32(&entry), size = cursor_u32(&entry);
        if (!size || offset % V8_CODE_ALIGNMENT || offset + size > code_bytes)
            break;
        filled += (size + V8_CODE_ALIGNMENT) & -V8_CODE_ALIGNMENT;
        *ARRAY_PUSH(&out->builtins) = (struct v8_builtin){ number, offset, size, NULL };
    }
    return out->builtins.count >= MIN_BUILTINS && code_bytes < 2 * filled;
}

/* The addresses are the process's. */
static bool read_blob(const struct runtime_target *target, const struct v8_layout *layout,
                      uint64_t code, uint32_t code_bytes, uint64_t data, struct v8_blob *out)
{
    struct cursor bytes = image_bytes_at(target->image, code - target->bias);
    out->code = (struct code_copy){ code - target->bias, bytes.data, code_bytes };
    return code_bytes <= bytes.size &&
           read_table(layout, image_bytes_at(target->image, data - target->bias), code_bytes, out);
}

static bool is_code(const struct segments *all, uint64_t address)
{
    for (const GElf_Phdr *one = all->each; one < all->each + all->count; one++)
        if (one->p_flags & PF_X && address - one->p_vaddr < one->p_filesz)
            return true;
    return false;
}

/* Once it has started, V8 keeps the blob's addresses and sizes in variables, each size beside its
 * address. */
static bool search_blob(const struct runtime_target *target, const struct v8_layout *layout,
                        const struct segments *all, struct cursor variables, struct v8_blob *out)
{
    for (uint64_t at = 0; at < variables.size / sizeof(at); at++) {
        uint64_t code = word_of(variables, at);
        if (code % V8_CODE_ALIGNMENT || !is_code(all, code - target->bias))
            continue;
        for (uint64_t data = at - NEARBY_WORDS; data != at + NEARBY_WORDS; data++) {
            uint64_t sizes[] = { word_of(variables, at - 1), word_of(variables, at + 1) };
            uint32_t code_bytes = MAX((uint32_t)sizes[0], (uint32_t)sizes[1]);
            if (read_blob(target, layout, code, code_bytes, word_of(variables, data), out))
                return true;
        }
    }
    return false;
}

struct error *v8_embedded_blob(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_blob *out)
{
    uint64_t size = runtime_symbol(target, "v8_Default_embedded_blob_code_size_");
    if (size && read_blob(target, layout, runtime_symbol(target, "v8_Default_embedded_blob_code_"),
                          remote_u32(target->memory, size),
                          runtime_symbol(target, "v8_Default_embedded_blob_data_"), out))
        return NULL;
    struct segments all = segments_of(target->image);
    AUTO(buffer_release) struct buffer storage = { 0 };
    for (const GElf_Phdr *one = all.each; one < all.each + all.count; one++) {
        /* They start as zeros. */
        GElf_Phdr zeroed = { .p_flags = PF_W,
                             .p_vaddr = one->p_vaddr + one->p_filesz,
                             .p_memsz = one->p_memsz - one->p_filesz };
        uint64_t address;
        if (one->p_flags & PF_W &&
            search_blob(target, layout, &all, live_segment(target, &zeroed, &storage, &address),
                        out))
            return NULL;
    }
    return error_new(ERROR_BUSY, "its builtins cannot be found, or it has not started");
}

static bool points_to(const struct runtime_target *target, uint64_t pointer, const char *text)
{
    struct cursor bytes = image_bytes_at(target->image, pointer - target->bias);
    return bytes.size > strlen(text) && memcmp(bytes.data, text, strlen(text) + 1) == 0;
}

uint64_t v8_embedded_builtin_facts(const struct runtime_target *target)
{
    const uint64_t stride = V8_BUILTIN_FACTS_BYTES / sizeof(uint64_t);
    uint64_t address = runtime_symbol(target, "_ZN2v88internal12_GLOBAL__N_1L16builtin_metadataE");
    if (address)
        return address;
    struct segments all = segments_of(target->image);
    AUTO(buffer_release) struct buffer storage = { 0 };
    /* The writable segments come last, and hold it unless the file is linked for one address. */
    for (size_t i = all.count; i--;) {
        struct cursor words = live_segment(target, &all.each[i], &storage, &address);
        for (uint64_t at = 0; at < words.size / sizeof(at); at++) {
            /* The name is followed by the builtin's kind, which is a small number. */
            uint64_t name = word_of(words, at), kind = word_of(words, at + 1);
            if (kind && kind < 16 && kind == word_of(words, at + stride + 1) &&
                points_to(target, name, "DeoptimizationEntry_Eager") &&
                points_to(target, word_of(words, at + stride), "DeoptimizationEntry_Lazy"))
                return address + at * sizeof(at);
        }
    }
    return 0;
}

struct cursor v8_embedded_bytecode_sizes(struct image *image)
{
    uint64_t address, size;
    if (image_find_symbol(image, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
                          &address, &size)) {
        struct cursor rest = image_bytes_at(image, address);
        return cursor_slice(&rest, size, 1);
    }
    /* The four prefixes, and the breakpoints with no operand to three. */
    static const char narrow[] = { 1, 1, 1, 1, 1, 2, 3, 4 }, wide[] = { 1, 1, 1, 1, 1, 3, 5, 7 };
    struct segments all = segments_of(image);
    for (size_t i = all.count; i--;) {
        struct cursor in = image_bytes_at(image, all.each[i].p_vaddr);
        for (const uint8_t *second;
             cursor_left(&in) &&
             (second = memmem(in.data + in.offset, cursor_left(&in), wide, sizeof(wide)));) {
            size_t before = second - in.data, reach = MIN(before, MAX_BYTECODES);
            const uint8_t *first = memmem(second - reach, reach, narrow, sizeof(narrow));
            if (first) {
                cursor_seek(&in, first - in.data);
                return cursor_slice(&in, second - first, V8_OPERAND_SCALES);
            }
            cursor_seek(&in, before + 1);
        }
    }
    return cursor_over(NULL, 0);
}
