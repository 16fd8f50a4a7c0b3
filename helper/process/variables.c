#include "process/variables.h"

#include "base/demangle.h"
#include "symbols/elf_symbols.h"

#include <inttypes.h>

static bool is_in_data(struct image *image, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

static bool add_symbol(struct image *image, uint64_t address, struct buffer *out)
{
    struct elf_symbols symbols;
    for (unsigned table = 0; image_symbols(image, table, &symbols); table++) {
        for (size_t i = 0; i < symbols.count; i++) {
            GElf_Sym symbol = elf_symbols_at(&symbols, i);
            uint64_t offset = address - symbol.st_value;
            if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= symbol.st_size)
                continue;
            demangle_add(out, elf_symbols_name(&symbols, i));
            if (offset)
                buffer_printf(out, "+0x%" PRIx64, offset);
            return true;
        }
    }
    return false;
}

bool process_variable_name(struct process *process, uint64_t address, struct buffer *out)
{
    /* Only code is known to be mapped, and a file's data follows its code. */
    struct mapping *below = NULL;
    ARRAY_EACH (mapping, &process->mappings.sorted)
        if (mapping->module && mapping->start <= address)
            below = mapping;
    struct image *image = below ? mapping_image(below) : NULL;
    return image && is_in_data(image, address - below->bias) &&
           add_symbol(image, address - below->bias, out);
}
