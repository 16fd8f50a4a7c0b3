#include "symbols/go_module.h"

#include "symbols/relocations.h"

/* Places in the runtime's `moduledata`, counted in words. */
enum {
    WORD_HEADER = 0,
    WORD_NAMES = 1,
    WORD_FUNCTIONS = 13,
    WORD_BUCKETS = 19,
    WORD_TEXT = 22,
    WORD_FUNCTION_DATA_1_18 = 38,
    WORD_FUNCTION_DATA_1_20 = 40,
    WORD_COUNT = 64,
};

static struct cursor next_table(const struct elf_file *file, struct cursor *header)
{
    struct cursor table = *header;
    cursor_seek(&table, elf_file_word(file, header));
    header->overrun |= table.overrun;
    return cursor_slice(&table, cursor_left(&table), 1);
}

static bool read_header(const struct elf_file *file, uint64_t address, struct go_module *out)
{
    struct cursor in = elf_file_bytes_at(file, address);
    *out = (struct go_module){ .file = file, .format = cursor_u32(&in) };
    uint16_t padding = cursor_u16(&in);
    out->instruction_bytes = cursor_u8(&in);
    if ((out->format != GO_1_16 && out->format != GO_1_18 && out->format != GO_1_20) || padding ||
        !out->instruction_bytes || cursor_u8(&in) != (file->wide ? 8 : 4))
        return false;
    out->function_count = elf_file_word(file, &in);
    elf_file_word(file, &in); /* the number of files */
    if (out->format != GO_1_16)
        out->text = elf_file_word(file, &in); /* 0 from Go 1.26 on */
    out->names = next_table(file, &in);
    out->unit_files = next_table(file, &in);
    out->file_names = next_table(file, &in);
    out->value_tables = next_table(file, &in);
    out->functions = next_table(file, &in);
    return !in.overrun && out->function_count && out->function_count < out->functions.size;
}

/* Where an external linker has merged the table into another section, only its looks tell it. */
static uint64_t find_header(const struct elf_file *file, struct go_module *out)
{
    const struct elf_section *own = elf_file_section(file, ".gopclntab");
    if (!own)
        own = elf_file_section(file, ".data.rel.ro.gopclntab");
    if (own)
        return read_header(file, own->header.sh_addr, out) ? own->header.sh_addr : 0;
    const struct elf_section *merged = elf_file_section(file, ".data.rel.ro");
    if (!merged || !elf_file_section(file, ".go.buildinfo"))
        return 0;
    for (struct cursor in = merged->bytes; cursor_left(&in);) {
        uint64_t address = merged->header.sh_addr + in.offset;
        if (cursor_u32(&in) >= GO_1_18 && read_header(file, address, out))
            return address;
    }
    return 0;
}

/* The words at `address` as they will be once loaded: lld leaves pointers to relocations alone. */
static void read_words(const struct elf_file *file, uint64_t address, uint64_t words[WORD_COUNT])
{
    struct cursor in = elf_file_bytes_at(file, address);
    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] = elf_file_word(file, &in);
    struct relocation_reader reader = { .file = file };
    bool filled = words[WORD_HEADER];
    for (Elf64_Rela pointer; !filled && relocation_next(&reader, &pointer);)
        if ((pointer.r_offset - address) / sizeof(*words) < WORD_COUNT)
            words[(pointer.r_offset - address) / sizeof(*words)] = pointer.r_addend;
}

/* From Go 1.26 on it lies between two other tables, while its word moves and the magic stays. */
static uint64_t function_data_of(const struct go_module *module, const uint64_t words[WORD_COUNT])
{
    if (module->format == GO_1_18)
        return words[WORD_FUNCTION_DATA_1_18];
    for (size_t i = WORD_FUNCTION_DATA_1_20; !module->text && i < WORD_COUNT; i++)
        if (words[i] > words[WORD_FUNCTIONS] && words[i] <= words[WORD_BUCKETS])
            return words[i];
    return words[WORD_FUNCTION_DATA_1_20];
}

static bool try_moduledata(struct go_module *module, uint64_t address)
{
    uint64_t words[WORD_COUNT];
    read_words(module->file, address, words);
    if (elf_file_bytes_at(module->file, words[WORD_NAMES]).data != module->names.data)
        return false;
    module->function_data = elf_file_bytes_at(module->file, function_data_of(module, words));
    module->text = words[WORD_TEXT];
    return true;
}

/* `moduledata` has no symbol in a stripped file, but it starts with a pointer to the header. */
static void find_moduledata(struct go_module *module, uint64_t header)
{
    const struct elf_file *file = module->file;
    const struct elf_section *section = elf_file_section(file, ".go.module");
    if (!section)
        section = elf_file_section(file, ".noptrdata");
    if (!section)
        return;
    /* Each try may read every relocation, and a true file needs one. */
    unsigned tries = 16;
    for (struct cursor in = section->bytes; tries && cursor_left(&in);) {
        uint64_t address = section->header.sh_addr + in.offset;
        if (elf_file_word(file, &in) == header && tries-- && try_moduledata(module, address))
            return;
    }
    struct relocation_reader reader = { .file = file };
    for (Elf64_Rela pointer; tries && relocation_next(&reader, &pointer);)
        if ((uint64_t)pointer.r_addend == header && tries-- &&
            try_moduledata(module, pointer.r_offset))
            return;
}

bool go_module_find(const struct elf_file *file, struct go_module *out)
{
    uint64_t header = find_header(file, out);
    if (header && out->format != GO_1_16)
        find_moduledata(out, header);
    return header && (out->text || out->format == GO_1_16);
}
