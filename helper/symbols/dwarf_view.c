#include "symbols/dwarf_view.h"

#include "base/text.h"

#include <endian.h>
#include <sys/mman.h>
#include <sys/param.h>

#define MAX_INFLATED_BYTES (4ULL << 30)

enum {
    MAX_RATIO = 1032, /* the most that deflate can achieve */
    MAX_LENGTH_BYTES = 12,
};

static const struct {
    const char *name;
    enum dwarf_purpose purpose;
} needs[] = {
    [DWARF_INFO] = { "info", DWARF_FOR_NAMES },
    [DWARF_LINE] = { "line", DWARF_FOR_NAMES },
    { "abbrev", DWARF_FOR_NAMES },
    { "aranges", DWARF_FOR_NAMES },
    { "addr", DWARF_FOR_NAMES },
    { "ranges", DWARF_FOR_NAMES },
    { "rnglists", DWARF_FOR_NAMES },
    { "str", DWARF_FOR_NAMES },
    { "str_offsets", DWARF_FOR_NAMES },
    { "line_str", DWARF_FOR_NAMES },
    { "frame", DWARF_FOR_UNWINDING },
};

const struct elf_section *dwarf_section(const struct elf_file *file, const char *name)
{
    char old_style[32];
    snprintf(old_style, sizeof(old_style), ".zdebug_%s", name);
    const struct elf_section *section = elf_file_section(file, old_style);
    old_style[1] = '.';
    return section ? section : elf_file_section(file, old_style + 1);
}

static struct inflation inflation_of(const struct elf_file *file, const struct elf_section *section)
{
    struct inflation part = { .in = section->bytes, .size = section->bytes.size };
    if (section->header.sh_flags & SHF_COMPRESSED) {
        part.compression = cursor_u32(&part.in);
        cursor_bytes(&part.in, file->wide ? 4 : 0);
        part.size = elf_file_word(file, &part.in);
        elf_file_word(file, &part.in); /* alignment */
    } else if (text_starts_with(section->name, ".zdebug_")) {
        part.compression = ELFCOMPRESS_ZLIB;
        cursor_u32(&part.in); /* "ZLIB" */
        part.size = be64toh(cursor_u64(&part.in));
    }
    part.in = cursor_slice(&part.in, cursor_left(&part.in), 1);
    return part;
}

/* What precedes the sections' contents in the ELF file that we make for libdw. */
struct preamble {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + COUNT_OF(needs)];
    char names[1 + COUNT_OF(needs) * sizeof(".debug_str_offsets")];
};

static void preamble_init(struct preamble *out, const struct elf_file *like)
{
    *out = (struct preamble){
        .header = { .e_type = ET_DYN,
                    .e_machine = like->header.e_machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = offsetof(struct preamble, sections),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = 2,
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
static void *room_to_inflate(struct dwarf_view *view, uint64_t size)
{
    size_t slack = size >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    if (size > MAX_INFLATED_BYTES)
        return NULL;
    char *room =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    view->room = cursor_over(room, size + slack);
    if (slack) {
        room += -(uintptr_t)room % HUGE_PAGE_BYTES;
        madvise(room, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    return room;
}

static bool advance(const struct dwarf_view *view, struct inflation *part, uint64_t end)
{
    uint64_t before = part->done;
    bool intact = inflation_advance(part, end);
    if (part->done > before)
        elf_file_done_with(view->source, part->in);
    return intact;
}

/* `parts` has a row for each of `needs`, which is empty for a section that is left out. */
static struct elf_file *lay_out_parts(struct dwarf_view *view, struct inflation *parts)
{
    uint64_t size = sizeof(struct preamble);
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (parts[i].size / MAX_RATIO > parts[i].in.size)
            return NULL;
        size += parts[i].size;
    }
    struct preamble *out = room_to_inflate(view, size);
    if (!out)
        return NULL;
    preamble_init(out, view->source);
    for (size_t i = 0, offset = sizeof(*out), name = 1; i < COUNT_OF(needs);
         offset += parts[i++].size) {
        if (!parts[i].size)
            continue;
        out->sections[out->header.e_shnum++] = (Elf64_Shdr){
            .sh_name = name, .sh_type = SHT_PROGBITS, .sh_offset = offset, .sh_size = parts[i].size
        };
        name += sprintf(out->names + name, ".debug_%s", needs[i].name) + 1;
        parts[i].out = (uint8_t *)out + offset;
        if (i < DWARF_UNITS_COUNT)
            view->units[i] = parts[i];
        else if (!advance(view, &parts[i], UINT64_MAX))
            return NULL;
        if (text_ends_with(needs[i].name, "str"))
            parts[i].out[parts[i].size - 1] = '\0';
    }
    return elf_file_over_memory(out, size);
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
    struct dwarf_view view = { .source = file };
    /* libdw refuses a file of strings alone, which dwz makes where nothing else is shared. */
    bool only_strings = purpose != DWARF_FOR_UNWINDING && !dwarf_section(file, "info");
    if (has_compressed_section(file) || only_strings ||
        is_unterminated(dwarf_section(file, "str")) ||
        is_unterminated(dwarf_section(file, "line_str"))) {
        struct inflation parts[COUNT_OF(needs)] = { 0 };
        if (only_strings)
            parts[DWARF_INFO] = (struct inflation){ .in = cursor_over("", 1), .size = 1 };
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            const struct elf_section *section = dwarf_section(file, needs[i].name);
            if (section && needs[i].purpose == purpose)
                parts[i] = inflation_of(file, section);
        }
        file = view.inflated = lay_out_parts(&view, parts);
    }
    if (file)
        view.dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return view;
}

void dwarf_view_release(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_file_free(view->inflated);
    for (size_t i = 0; i < DWARF_UNITS_COUNT; i++)
        inflation_release(&view->units[i]);
    if (view->room.size)
        munmap((void *)view->room.data, view->room.size);
    *view = (struct dwarf_view){ 0 };
}

uint64_t dwarf_unit_length(struct cursor *unit, size_t *offset_bytes)
{
    uint64_t length = cursor_u32(unit);
    *offset_bytes = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_u64(unit) : length;
}

bool dwarf_view_load_unit(struct dwarf_view *view, enum dwarf_units section, uint64_t offset)
{
    struct inflation *part = &view->units[section];
    if (!advance(view, part, MIN(offset, part->size) + MAX_LENGTH_BYTES))
        return false;
    struct cursor unit = cursor_over(part->out, part->size);
    cursor_seek(&unit, offset);
    size_t offset_bytes;
    uint64_t length = dwarf_unit_length(&unit, &offset_bytes);
    return advance(view, part, unit.offset + MIN(length, part->size));
}

bool dwarf_view_load_all(struct dwarf_view *view, enum dwarf_units section)
{
    return advance(view, &view->units[section], UINT64_MAX);
}

struct cursor dwarf_view_aranges(const struct dwarf_view *view)
{
    const struct elf_section *section =
        dwarf_section(view->inflated ? view->inflated : view->source, "aranges");
    return section ? section->bytes : cursor_over(NULL, 0);
}
