#include "worker/naming.h"

#include "base/text.h"
#include "ipc/call.h"
#include "ipc/output.h"
#include "worker/pending_symbols.h"

#include <inttypes.h>

enum {
    MAX_NAME_BYTES = 2048,
    MAX_INLINE_DEPTH = 64,
};

static void add_cut(struct buffer *out, const char *text)
{
    size_t end = out->size + MAX_NAME_BYTES;
    frame_add_name(out, text);
    if (out->size <= end)
        return;
    /* Not within a UTF-8 character. */
    for (int back = 0; back < 3 && (out->data[end] & 0xc0) == 0x80; back++)
        end--;
    out->size = end;
    buffer_add_text(out, "...");
}

name_id naming_spell(struct names *names, struct source_frame frame, const char *mark)
{
    static struct buffer text;
    text.size = 0;
    add_cut(&text, *frame.name ? frame.name : FRAME_UNKNOWN);
    if (frame.file && *frame.file) {
        buffer_add_text(&text, " (");
        add_cut(&text, frame.file);
        if (frame.line)
            buffer_printf(&text, ":%u", frame.line);
        buffer_add_char(&text, ')');
    }
    buffer_add_text(&text, mark);
    return names_intern(names, text.data, text.size);
}

static name_id spell_plain(struct names *names, const char *name, const char *mark)
{
    return naming_spell(names, (struct source_frame){ .name = name }, mark);
}

/* "[libc.so.6" for a file, "[vdso" for what already has brackets. */
static void begin_module_name(const struct module *module, struct buffer *out)
{
    const char *name = text_basename(module->path);
    bool bracketed = *name == '[' && text_ends_with(name, "]");
    buffer_printf(out, "[%.*s", (int)strlen(name) - 2 * bracketed, name + bracketed);
}

static name_id name_by_place(struct naming *naming, const struct module *module, uint64_t address)
{
    struct image *image = module->tables.image;
    uint64_t start, end;
    if (!image_function_bounds(image, address, &start, &end))
        start = address;
    AUTO(buffer_release) struct buffer text = { 0 };
    begin_module_name(module, &text);
    buffer_printf(&text, "+0x%" PRIx64 "]", start);
    name_id name = spell_plain(naming->names, buffer_text(&text), "");

    /* Said again if another build has the same frame, so that the reader knows of the clash. */
    name_id build = names_intern_text(naming->names, image_build_id(image));
    uint64_t pair = (uint64_t)name << 32 | build;
    if (!map_number(&naming->origins_told, pair))
        output_add(&(struct message){ .type = MESSAGE_ORIGIN,
                                      .origin = { names_text(naming->names, name), module->path,
                                                  image_build_id(image), start } });
    map_set_number(&naming->origins_told, pair, 1);
    return name;
}

void naming_name_site(struct naming *naming, const struct module *module, struct site *site)
{
    struct source_frame frames[MAX_INLINE_DEPTH];
    size_t count =
        image_name(module->tables.image, site->named_at, naming->options, frames, COUNT_OF(frames));
    site->unnamed = !count;
    site->name_count = count ? count : 1;
    site->names = xcalloc(site->name_count, sizeof(name_id));
    for (size_t i = 0; i < count; i++)
        site->names[i] = naming_spell(naming->names, frames[i], i ? FRAME_INLINED_MARK : "");
    if (!count)
        site->names[0] = name_by_place(naming, module, site->named_at);
}

bool naming_add_native(struct naming *naming, const struct walk *walk,
                       const struct walked_frame *frame, name_list *out)
{
    struct site *site = frame->site;
    if (site && !site->name_count &&
        !pending_symbols_postpones(naming->pending_symbols, frame->module, site))
        naming_name_site(naming, frame->module, site);
    if (site) {
        for (size_t i = 0; i < site->name_count; i++)
            *ARRAY_PUSH(out) = site->names[i];
        return !site->unnamed;
    }
    const char *generated =
        process_jit_name(walk->process, naming->calls, frame->pc, walk->sample->time_ns);
    AUTO(buffer_release) struct buffer text = { 0 };
    if (!generated && frame->module) {
        begin_module_name(frame->module, &text);
        buffer_add_char(&text, ']');
    }
    *ARRAY_PUSH(out) = generated ? spell_plain(naming->names, generated, FRAME_SCRIPT_MARK)
                                 : spell_plain(naming->names, buffer_text(&text), "");
    return generated;
}

static struct kernel_frame name_kernel_address(struct naming *naming, uint64_t address)
{
    if (!naming->kernel)
        naming->kernel =
            kernel_symbols_new(call_make(naming->calls, CALL_OPEN_KALLSYMS, 0, 0, NULL).fd,
                               call_make(naming->calls, CALL_OPEN_MODULES, 0, 0, NULL).fd);
    const char *name = kernel_symbols_name(naming->kernel, address);
    return (struct kernel_frame){
        .name = spell_plain(naming->names, name ? name : "", FRAME_KERNEL_MARK),
        .named = name,
        .drops_user_stack = name && (text_equal(name, "do_exit") || strstr(name, "execve")),
    };
}

struct kernel_frame naming_kernel_frame(struct naming *naming, uint64_t address)
{
    union {
        uint64_t number;
        struct kernel_frame frame;
    } known = { map_number(&naming->kernel_frames, address) };
    if (!known.number) {
        known.frame = name_kernel_address(naming, address);
        map_set_number(&naming->kernel_frames, address, known.number);
    }
    return known.frame;
}
