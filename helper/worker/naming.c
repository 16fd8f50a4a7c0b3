#include "worker/naming.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/call.h"
#include "symbols/call_chain.h"
#include "symbols/kallsyms.h"

#include <inttypes.h>

enum {
    MAX_NAME_BYTES = 2048,
    MODULES_CHECK_SECONDS = 5,
};

struct frame naming_frame_of(struct source_frame source, enum function_kind kind)
{
    struct frame frame = frame_of_kind(kind, source.name);
    if (source.file && *source.file) {
        frame.function.file = source.file;
        frame.function.path = source.path;
        frame.function.first_line = source.first_line;
        frame.line = source.line;
    }
    return frame;
}

static const char *cut(const char *text, char copy[MAX_NAME_BYTES + sizeof("...")])
{
    if (!text || strnlen(text, MAX_NAME_BYTES + 1) <= MAX_NAME_BYTES)
        return text;
    size_t end = MAX_NAME_BYTES;
    /* Not within a UTF-8 character. */
    for (int back = 0; back < 3 && (text[end] & 0xc0) == 0x80; back++)
        end--;
    memcpy(mempcpy(copy, text, end), "...", sizeof("..."));
    return copy;
}

frame_id naming_add(struct frame_table *table, struct frame frame)
{
    struct function *function = &frame.function;
    const char **texts[] = { &function->name, &function->file, &function->path,
                             &function->module.path, &function->module.build_id };
    char copies[COUNT_OF(texts)][MAX_NAME_BYTES + sizeof("...")];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = cut(*texts[i], copies[i]);
    if (!*function->name)
        function->name = FRAME_UNKNOWN;
    return frame_table_add(table, &frame);
}

frame_id naming_cover(struct naming *naming, frame_id frame)
{
    frame_id covered = map_number(&naming->covered_frames, frame);
    if (covered)
        return covered;
    struct frame copy = *frame_table_get(&naming->table, frame);
    copy.flags |= FRAME_IS_COVERED;
    /* An interpreter's loop has thousands of lines, each of which would make stacks of its own. */
    copy.line = 0;
    map_set_number(&naming->covered_frames, frame,
                   covered = frame_table_add(&naming->table, &copy));
    return covered;
}

static frame_id of_other_side(struct naming *naming, frame_id frame)
{
    frame_id marked = map_number(&naming->other_side_frames, frame);
    if (marked)
        return marked;
    struct frame copy = *frame_table_get(&naming->table, frame);
    copy.flags |= copy.function.kind == FUNCTION_KIND_STATE ? 0 : FRAME_IS_OTHER_SIDE;
    map_set_number(&naming->other_side_frames, frame,
                   marked = frame_table_add(&naming->table, &copy));
    return marked;
}

void naming_mark_other_side(struct naming *naming, frame_list *frames)
{
    bool is_past = false;
    for (size_t i = 0; naming->other_side && i < frames->count; i++) {
        frame_id frame = frames->items[i];
        frames->items[i] = is_past ? of_other_side(naming, frame) : frame;
        is_past |= frame == naming->other_side;
    }
}

/* "[libc.so.6" for a file, "[vdso" for what already has brackets. */
static void begin_module_name(const struct module *module, struct buffer *out)
{
    const char *name = text_basename(module->path);
    bool bracketed = *name == '[' && text_ends_with(name, "]");
    buffer_printf(out, "[%.*s", (int)strlen(name) - 2 * bracketed, name + bracketed);
}

static struct module_file file_of(const struct module *module)
{
    return (struct module_file){ module->path, image_build_id(module->tables.image) };
}

static frame_id name_by_place(struct naming *naming, const struct module *module, uint64_t address)
{
    uint64_t start, end;
    if (!image_function_bounds(module->tables.image, address, &start, &end))
        start = address;
    AUTO(buffer_release) struct buffer text = { 0 };
    begin_module_name(module, &text);
    buffer_printf(&text, "+0x%" PRIx64 "]", start);
    return naming_add(&naming->table,
                      (struct frame){ .function = { buffer_text(&text), .module = file_of(module) },
                                      .address = start,
                                      .flags = FRAME_IS_UNNAMED });
}

void naming_name_site(struct naming *naming, const struct module *module, struct site *site)
{
    struct source_frame sources[CALL_CHAIN_MAX];
    size_t count = image_name(module->tables.image, site->named_at, naming->options, sources,
                              COUNT_OF(sources));
    site->frame_count = count ? count : 1;
    site->frames = xcalloc(site->frame_count, sizeof(frame_id));
    for (size_t i = 0; i < count; i++) {
        struct frame frame = naming_frame_of(sources[i], FUNCTION_KIND_NATIVE);
        frame.function.module = file_of(module);
        frame.flags = (i ? FRAME_IS_INLINED : 0) | (naming->shows_lines ? FRAME_SHOWS_LINE : 0);
        site->frames[i] = naming_add(&naming->table, frame);
    }
    if (!count)
        site->frames[0] = name_by_place(naming, module, site->named_at);
}

void naming_add_native(struct naming *naming, const struct walk *walk,
                       const struct walked_frame *frame, frame_list *out)
{
    struct site *site = frame->site;
    if (site && !site->frame_count &&
        !(naming->postpone && naming->postpone(naming->context, frame->module, site)))
        naming_name_site(naming, frame->module, site);
    for (size_t i = 0; site && i < site->frame_count; i++)
        *ARRAY_PUSH(out) = site->frames[i];
    if (site)
        return;
    const char *generated =
        process_jit_name(walk->process, naming->calls, frame->pc, walk->sample->time_ns);
    AUTO(buffer_release) struct buffer text = { 0 };
    if (!generated && frame->module) {
        begin_module_name(frame->module, &text);
        buffer_add_char(&text, ']');
    }
    *ARRAY_PUSH(out) =
        generated ? naming_add_word(naming, FUNCTION_KIND_JIT, generated)
                  : naming_add(&naming->table, (struct frame){ .function.name = buffer_text(&text),
                                                               .flags = FRAME_IS_UNNAMED });
}

static int open_modules(const struct naming *naming)
{
    return call_make(naming->calls, CALL_OPEN_MODULES, 0, 0, NULL).fd;
}

/* Of the names and places of the kernel's modules. */
static uint64_t modules_hash(const struct naming *naming)
{
    AUTO(kallsyms_release) struct kallsyms list = kallsyms_open(-1, open_modules(naming));
    uint64_t hash = 0;
    ARRAY_EACH (module, &list.modules)
        hash += function_hash(&(struct function){ module->name, .first_line = module->size }) *
                (module->start | 1);
    return hash;
}

void naming_follow_modules(struct naming *naming, uint64_t time_ns)
{
    if (!naming->kernel ||
        time_ns < naming->modules_checked_ns + MODULES_CHECK_SECONDS * NS_PER_SECOND)
        return;
    naming->modules_checked_ns = time_ns;
    if (modules_hash(naming) == naming->kernel_modules)
        return;
    kernel_symbols_free(take(&naming->kernel));
    map_release(&naming->kernel_frames);
}

static struct kernel_frame name_kernel_address(struct naming *naming, uint64_t address)
{
    if (!naming->kernel) {
        naming->kernel_modules = modules_hash(naming);
        naming->modules_checked_ns = clock_monotonic_ns();
        int kallsyms = call_make(naming->calls, CALL_OPEN_KALLSYMS, 0, 0, NULL).fd;
        naming->kernel = kernel_symbols_new(kallsyms, open_modules(naming));
    }
    const char *name = kernel_symbols_name(naming->kernel, address);
    struct frame frame = frame_of_kind(FUNCTION_KIND_KERNEL, name ?: "");
    frame.flags = name ? 0 : FRAME_IS_UNNAMED;
    return (struct kernel_frame){ naming_add(&naming->table, frame),
                                  name && (text_equal(name, "do_exit") || strstr(name, "execve")) };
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
