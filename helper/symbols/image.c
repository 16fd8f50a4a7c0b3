#include "symbols/image.h"

#include "symbols/demangle.h"
#include "symbols/function_table.h"

struct image {
    struct elf_file *file;
    struct elf_symbols dynamic;
    struct eh_frame *frames;
    struct function_table *functions;
    Dwarf *dwarf;
    struct buffer text;
};

static struct image *image_new(struct elf_file *file)
{
    if (!file)
        return NULL;
    struct image *image = xcalloc(1, sizeof(*image));
    image->file = file;
    image->dynamic = elf_symbols_dynamic(file);
    return image;
}

struct image *image_open(int fd, const char *path, const struct debug_source *source)
{
    (void)path, (void)source;
    return image_new(elf_file_open(fd));
}

struct image *image_from_memory(const void *bytes, size_t size, const char *path,
                                const struct debug_source *source)
{
    (void)path, (void)source;
    return image_new(elf_file_from_memory(memcpy(xmalloc(size), bytes, size), size));
}

void image_free(struct image *image)
{
    if (!image)
        return;
    dwarf_end(image->dwarf);
    function_table_free(image->functions);
    eh_frame_free(image->frames);
    elf_file_free(image->file);
    buffer_release(&image->text);
    free(image);
}

Elf *image_elf(struct image *image)
{
    return image->file->elf;
}

Dwarf *image_dwarf(struct image *image)
{
    if (!image->dwarf)
        image->dwarf = dwarf_begin_elf(image->file->elf, DWARF_C_READ, NULL);
    return image->dwarf;
}

bool image_has_debug_frame(struct image *image)
{
    return elf_file_section(image->file, ".debug_frame") != NULL;
}

const char *image_build_id(struct image *image)
{
    return image->file->build_id;
}

/* With lld's layout a page of the file can belong to several segments, so code comes first. */
bool image_address_of_offset(struct image *image, uint64_t offset, uint64_t *address)
{
    uint64_t page_mask = sysconf(_SC_PAGESIZE) - 1;
    const GElf_Phdr *best = NULL;
    int best_fit = 0;
    ARRAY_EACH (segment, &image->file->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        bool inside = offset - segment->p_offset < segment->p_filesz;
        bool in_pages = offset >= (segment->p_offset & ~page_mask) &&
                        (offset & ~page_mask) < segment->p_offset + segment->p_filesz;
        int fit = inside + ((segment->p_flags & PF_X) && in_pages ? 2 : 0);
        if (fit > best_fit) {
            best = segment;
            best_fit = fit;
        }
    }
    if (best)
        *address = offset - best->p_offset + best->p_vaddr;
    return best != NULL;
}

bool image_find_symbol(struct image *image, const char *name, uint64_t *address, uint64_t *size)
{
    GElf_Sym symbol;
    if (!elf_symbols_find(&image->dynamic, name, &symbol)) {
        struct elf_symbols all = elf_symbols_static(image->file);
        if (!elf_symbols_find(&all, name, &symbol))
            return false;
    }
    *address = symbol.st_value;
    if (size)
        *size = symbol.st_size;
    return true;
}

static const struct eh_frame *frames_of(struct image *image)
{
    if (!image->frames)
        image->frames = eh_frame_new(image->file);
    return image->frames;
}

bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct address_range range;
    if (!eh_frame_floor(frames_of(image), address, &range) || address >= range.end)
        return false;
    *start = range.start;
    *end = range.end;
    return true;
}

bool image_go_function(struct image *image, uint64_t address, struct go_function *out)
{
    (void)image, (void)address, (void)out;
    return false;
}

size_t image_name(struct image *image, uint64_t address, struct name_options options,
                  struct source_frame *frames, size_t capacity)
{
    (void)options;
    if (!image->functions) {
        struct elf_symbols all = elf_symbols_static(image->file);
        image->functions = function_table_new(all.count ? all : image->dynamic);
    }
    const char *symbol = function_table_find(image->functions, frames_of(image), address);
    if (!symbol || !capacity)
        return 0;
    image->text.size = 0;
    demangle_add(&image->text, symbol);
    frames[0] = (struct source_frame){ .name = buffer_text(&image->text) };
    return 1;
}
