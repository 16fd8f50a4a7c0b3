#include "symbols/image.h"

#include "base/demangle.h"
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/debug_search.h"
#include "symbols/plt.h"

struct image {
    struct elf_file *file;
    struct elf_symbols dynamic;
    struct debug_info *debug;
    struct plt *plt;
    struct eh_frame *frames;
    struct go_module go;
    bool go_sought, has_go;
    /* The latest answer of image_name(). */
    call_chain chain;
    struct buffer names;
};

static struct image *image_new(struct elf_file *file, const char *path,
                               const struct debug_source *source)
{
    if (!file)
        return NULL;
    struct image *image = xcalloc(1, sizeof(*image));
    image->file = file;
    image->dynamic = elf_symbols_dynamic(file);
    image->debug = debug_info_new(file, path, source);
    image->plt = plt_new(image->dynamic);
    return image;
}

struct image *image_open(int fd, const char *path, const struct debug_source *source)
{
    return image_new(elf_file_open(fd), path, source);
}

struct image *image_from_memory(const void *bytes, size_t size, const char *path,
                                const struct debug_source *source)
{
    return image_new(elf_file_from_memory(memcpy(xmalloc(size), bytes, size), size), path, source);
}

struct image *image_of_build_id(const char *build_id, const struct debug_source *source,
                                bool *pending)
{
    struct debug_file found = debug_search_build_id(source, build_id);
    *pending = found.pending;
    struct image *image =
        image_new(take(&found.file), found.where && *found.where == '/' ? found.where : "", source);
    debug_file_release(&found);
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    debug_info_free(image->debug);
    plt_free(image->plt);
    eh_frame_free(image->frames);
    elf_file_free(image->file);
    free(image->chain.items);
    buffer_release(&image->names);
    free(image);
}

Elf *image_elf(struct image *image)
{
    return image->file->elf;
}

struct cursor image_bytes_at(struct image *image, uint64_t address)
{
    return elf_file_bytes_at(image->file, address);
}

Dwarf *image_dwarf(struct image *image)
{
    return debug_info_frames(image->debug);
}

Dwarf *image_types(struct image *image)
{
    return debug_info_types(image->debug);
}

bool image_has_debug_frame(struct image *image)
{
    return debug_info_has_frames(image->debug);
}

bool image_awaits_debug_file(struct image *image)
{
    return debug_info_awaits(image->debug);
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

bool image_offset_of_address(struct image *image, uint64_t address, uint64_t *offset)
{
    struct cursor bytes = image_bytes_at(image, address);
    if (bytes.size)
        *offset = bytes.data - image->file->bytes.data;
    return bytes.size > 0;
}

bool image_symbols(struct image *image, unsigned table, struct elf_symbols *out)
{
    return debug_info_symbols(image->debug, table, out);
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

bool image_is_go(struct image *image)
{
    if (!image->go_sought)
        image->has_go = go_module_find(image->file, &image->go);
    image->go_sought = true;
    return image->has_go;
}

bool image_go_function(struct image *image, uint64_t address, struct go_function *out)
{
    return image_is_go(image) && go_functions_describe(&image->go, address, out);
}

bool image_go_bounds(struct image *image, const char *name, uint64_t *start, uint64_t *end)
{
    return image_is_go(image) && go_functions_bounds(&image->go, name, start, end);
}

static bool name_stub(struct image *image, uint64_t address)
{
    struct plt_target target;
    if (!plt_find(image->plt, address, &target))
        return false;
    if (target.chooser)
        target.symbol = debug_info_symbol(image->debug, frames_of(image), target.chooser);
    if (target.symbol) {
        demangle_add(&image->names, target.symbol);
        buffer_add_char(&image->names, '@');
    }
    buffer_add_text(&image->names, target.symbol ? "plt" : ".plt");
    return true;
}

/* The function's own name is its symbol's, so that it is the same with DWARF and without. */
static void find_native_calls(struct image *image, uint64_t address, struct name_options options)
{
    const char *symbol = debug_info_symbol(image->debug, frames_of(image), address);
    if (options.inlines || options.lines || !symbol)
        debug_info_calls(image->debug, address, options.lines, &image->chain);
    if (!image->chain.count)
        *ARRAY_PUSH(&image->chain) = (struct chained_call){ 0 };
    if (symbol)
        image->chain.items[image->chain.count - 1].name = symbol;
}

/* Keeps the outermost calls, and the innermost, whose line is the one that ran. */
static void shorten_chain(call_chain *chain, size_t capacity)
{
    size_t outer = capacity - 2;
    chain->items[1] = (struct chained_call){ .name = MORE_INLINED_CALLS };
    memmove(chain->items + 2, chain->items + chain->count - outer, outer * sizeof(*chain->items));
    chain->count = capacity;
}

/* Appends the call's name and its full path, which is "" if its file says no less. */
static void add_strings(struct buffer *out, const struct chained_call *call)
{
    demangle_add(out, call->name);
    buffer_add_char(out, '\0');
    if (call->file && *call->file != '/' && call->directory && *call->directory == '/')
        buffer_printf(out, "%s/%s", call->directory, call->file);
    buffer_add_char(out, '\0');
}

size_t image_name(struct image *image, uint64_t address, struct name_options options,
                  struct source_frame *frames, size_t capacity)
{
    image->chain.count = image->names.size = 0;
    if (capacity && name_stub(image, address)) {
        frames[0] = (struct source_frame){ .name = buffer_text(&image->names) };
        return 1;
    }
    if (!image_is_go(image) ||
        !go_functions_find(&image->go, address, options.lines, &image->chain))
        find_native_calls(image, address, options);
    if (options.inlines && capacity > 2 && image->chain.count > capacity)
        shorten_chain(&image->chain, capacity);

    size_t count = 0;
    for (size_t at = image->chain.count; at-- && count < capacity && (options.inlines || !count);) {
        const struct chained_call *call = &image->chain.items[at];
        if (!call->name || !*call->name)
            break;
        add_strings(&image->names, call);
        frames[count++] = (struct source_frame){ .symbol = call->name,
                                                 .file = call->file,
                                                 .line = call->line,
                                                 .first_line = call->first_line };
    }
    struct cursor names = cursor_over(image->names.data, image->names.size);
    for (struct source_frame *frame = frames; frame < frames + count; frame++) {
        frame->name = cursor_string(&names);
        const char *path = cursor_string(&names);
        frame->path = *path ? path : NULL;
        if (text_equal(frame->symbol, frame->name))
            frame->symbol = NULL;
    }
    return count;
}

/* The C library's start-up code brings a few unwind entries to every program, so it takes a poll of
 * the code to tell whether the rest was built with them. */
static bool covers_most_code(struct image *image)
{
    enum {
        POLLED = 256,
        STARTUP_BYTES = 320 /* of that code have none */
    };
    const struct elf_section *text = elf_file_section(image->file, ".text");
    if (!text)
        return eh_frame_count(frames_of(image)) > 0;
    uint64_t missing = 0;
    for (uint64_t i = 0, start, end; i < POLLED; i++)
        missing += !image_function_bounds(
            image, text->header.sh_addr + text->bytes.size * i / POLLED, &start, &end);
    return missing < POLLED / 2 || text->bytes.size * missing / POLLED < STARTUP_BYTES;
}

struct module_contents image_contents(struct image *image)
{
    if (image_is_go(image))
        return (struct module_contents){ UNWINDING_GO, SYMBOLS_GO, DWARF_GO };
    struct module_contents contents = {
        .unwinding = covers_most_code(image)        ? UNWINDING_EH_FRAME
                     : image_has_debug_frame(image) ? UNWINDING_DEBUG_FRAME
                                                    : UNWINDING_NONE,
    };
    debug_info_contents(image->debug, &contents);
    return contents;
}
