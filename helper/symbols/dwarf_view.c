#include "symbols/dwarf_view.h"

#include "base/text.h"

#include <endian.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_INFLATED_BYTES (4ULL << 30)

enum {
    MAX_RATIO = 1032, /* the most that deflate can achieve */
    FOR_UNWINDING = 1 << DWARF_FOR_UNWINDING,
    FOR_LINES = 1 << DWARF_FOR_LINES,
    FOR_NAMES = 1 << DWARF_FOR_INLINES | FOR_LINES,
};

static const struct {
    const char *name;
    unsigned purposes;
} needs[] = {
    { "frame", FOR_UNWINDING }, { "info", FOR_NAMES },     { "abbrev", FOR_NAMES },
    { "aranges", FOR_NAMES },   { "addr", FOR_NAMES },     { "ranges", FOR_NAMES },
    { "rnglists", FOR_NAMES },  { "str", FOR_NAMES },      { "str_offsets", FOR_NAMES },
    { "line", FOR_LINES },      { "line_str", FOR_NAMES },
};

struct part {
    const char *name;
    uint32_t compression; /* ELFCOMPRESS_*, or 0 */
    struct cursor bytes;
    uint64_t size; /* inflated */
};

const struct elf_section *dwarf_section(const struct elf_file *file, const char *name)
{
    char old_style[32];
    snprintf(old_style, sizeof(old_style), ".zdebug_%s", name);
    const struct elf_section *section = elf_file_section(file, old_style);
    old_style[1] = '.';
    return section ? section : elf_file_section(file, old_style + 1);
}

static struct part part_of(const struct elf_file *file, const struct elf_section *section,
                           const char *name)
{
    struct part part = { .name = name, .bytes = section->bytes, .size = section->bytes.size };
    if (section->header.sh_flags & SHF_COMPRESSED) {
        part.compression = cursor_u32(&part.bytes);
        cursor_bytes(&part.bytes, file->wide ? 4 : 0);
        part.size = elf_file_word(file, &part.bytes);
        elf_file_word(file, &part.bytes); /* alignment */
    } else if (text_starts_with(section->name, ".zdebug_")) {
        part.compression = ELFCOMPRESS_ZLIB;
        cursor_u32(&part.bytes); /* "ZLIB" */
        part.size = be64toh(cursor_u64(&part.bytes));
    }
    part.bytes = cursor_slice(&part.bytes, cursor_left(&part.bytes), 1);
    return part;
}

static bool inflate_part(const struct part *part, void *out)
{
    if (part->compression == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(out, part->size, part->bytes.data, part->bytes.size) == part->size;
    if (part->compression == ELFCOMPRESS_ZLIB) {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater)
            out_of_memory();
        enum libdeflate_result result = libdeflate_zlib_decompress(
            inflater, part->bytes.data, part->bytes.size, out, part->size, NULL);
        libdeflate_free_decompressor(inflater);
        return result == LIBDEFLATE_SUCCESS;
    }
    if (part->compression || part->size != part->bytes.size)
        return false;
    memcpy(out, part->bytes.data, part->size);
    return true;
}

/* What precedes the sections' contents in the ELF file that we make for libdw. */
struct preamble {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + COUNT_OF(needs)];
    char names[1 + COUNT_OF(needs) * sizeof(".debug_str_offsets")];
};

static void preamble_init(struct preamble *out, const struct elf_file *like, size_t part_count)
{
    *out = (struct preamble){
        .header = { .e_type = ET_DYN,
                    .e_machine = like->header.e_machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = offsetof(struct preamble, sections),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = 2 + part_count,
                    .e_shstrndx = 1 },
        .sections[1] = { .sh_type = SHT_STRTAB,
                         .sh_offset = offsetof(struct preamble, names),
                         .sh_size = sizeof(out->names) },
    };
    memcpy(out->header.e_ident, like->header.e_ident, EI_NIDENT);
    out->header.e_ident[EI_CLASS] = ELFCLASS64;
}

/* Failing to get this much is no reason to end the job. With small pages, faults would take a
 * quarter of the time of inflating. */
static void *room_to_inflate(uint64_t size)
{
    void *room = NULL;
    bool large = size >= HUGE_PAGE_BYTES;
    if (size > MAX_INFLATED_BYTES || posix_memalign(&room, large ? HUGE_PAGE_BYTES : 16, size) != 0)
        return NULL;
    if (large)
        madvise(room, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return room;
}

static struct elf_file *inflate_parts(const struct elf_file *file, const struct part *parts,
                                      size_t count)
{
    uint64_t size = sizeof(struct preamble);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size / MAX_RATIO > parts[i].bytes.size)
            return NULL;
        size += parts[i].size;
    }
    AUTO(free) struct preamble *out = room_to_inflate(size);
    if (!out)
        return NULL;
    preamble_init(out, file, count);
    for (size_t i = 0, offset = sizeof(*out), name = 1; i < count; offset += parts[i++].size) {
        out->sections[2 + i] = (Elf64_Shdr){
            .sh_name = name, .sh_type = SHT_PROGBITS, .sh_offset = offset, .sh_size = parts[i].size
        };
        name += sprintf(out->names + name, ".debug_%s", parts[i].name) + 1;
        if (!inflate_part(&parts[i], (char *)out + offset))
            return NULL;
        if (parts[i].size && text_ends_with(parts[i].name, "str"))
            ((char *)out)[offset + parts[i].size - 1] = '\0';
        elf_file_done_with(file, parts[i].bytes);
    }
    return elf_file_from_memory(take(&out), size);
}

static bool has_compressed_section(const struct elf_file *file)
{
    ARRAY_EACH (section, &file->sections)
        if ((section->header.sh_flags & SHF_COMPRESSED) ||
            text_starts_with(section->name, ".zdebug_"))
            return true;
    return false;
}

/* libdw would read on past the end of such a table, so it gets a copy that is terminated. */
static bool is_unterminated(const struct elf_section *strings)
{
    return strings && strings->bytes.data[strings->bytes.size - 1] != '\0';
}

struct dwarf_view dwarf_view_open(const struct elf_file *file, enum dwarf_purpose purpose)
{
    struct dwarf_view view = { 0 };
    /* libdw refuses a file of strings alone, which dwz makes where nothing else is shared. */
    bool only_strings = purpose != DWARF_FOR_UNWINDING && !dwarf_section(file, "info");
    if (has_compressed_section(file) || only_strings ||
        is_unterminated(dwarf_section(file, "str")) ||
        is_unterminated(dwarf_section(file, "line_str"))) {
        struct part parts[COUNT_OF(needs)];
        size_t count = 0;
        if (only_strings)
            parts[count++] = (struct part){ "info", 0, cursor_over("", 1), 1 };
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            const struct elf_section *section = dwarf_section(file, needs[i].name);
            if (section && (needs[i].purposes & 1U << purpose))
                parts[count++] = part_of(file, section, needs[i].name);
        }
        file = view.inflated = inflate_parts(file, parts, count);
    }
    if (file)
        view.dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return view;
}

void dwarf_view_release(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_file_free(view->inflated);
    *view = (struct dwarf_view){ 0 };
}
