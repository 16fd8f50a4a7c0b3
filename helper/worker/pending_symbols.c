#include "worker/pending_symbols.h"

#include "ipc/output.h"
#include "process/notes.h"

enum {
    PLACEHOLDER_MARK = '\1', /* an index of `sites` follows */
    MAX_HELD_BYTES = 16 << 20,
};

struct postponed {
    struct module *module;
    struct site *site;
};

struct pending_symbols {
    struct downloads *downloads;
    struct naming *naming;
    struct pending_stacks *kept;
    ARRAY(struct module *) modules;
    ARRAY(struct postponed) sites;
    struct buffer held; /* messages, each after a byte that says if it counts as unnamed already */
};

struct pending_symbols *pending_symbols_new(struct downloads *downloads, struct naming *naming,
                                            struct pending_stacks *kept)
{
    if (!downloads)
        return NULL;
    struct pending_symbols *pending_symbols = xmalloc(sizeof(*pending_symbols));
    *pending_symbols =
        (struct pending_symbols){ .downloads = downloads, .naming = naming, .kept = kept };
    return pending_symbols;
}

bool pending_symbols_postpones(struct pending_symbols *pending_symbols, struct module *module,
                               struct site *site)
{
    if (pending_symbols && !module->server_asked) {
        module->server_asked = true;
        module->awaited = image_awaits_debug_file(module->tables.image);
        if (module->awaited) {
            module->users++;
            *ARRAY_PUSH(&pending_symbols->modules) = module;
        }
    }
    if (!pending_symbols || !module->awaited)
        return false;
    AUTO(free)
    char *placeholder = xasprintf("%c%zu", PLACEHOLDER_MARK, pending_symbols->sites.count);
    *ARRAY_PUSH(&pending_symbols->sites) = (struct postponed){ module, site };
    site->name_count = 1;
    site->names = xmalloc(sizeof(name_id));
    site->names[0] = names_intern_text(pending_symbols->naming->names, placeholder);
    return true;
}

bool pending_symbols_holds(struct pending_symbols *pending_symbols, const struct message *message,
                           bool counted_unnamed)
{
    if (!pending_symbols || !pending_symbols->sites.count)
        return false;
    buffer_add_char(&pending_symbols->held, counted_unnamed);
    message_encode(message, &pending_symbols->held);
    if (pending_symbols->held.size > MAX_HELD_BYTES)
        downloads_give_up(pending_symbols->downloads);
    return true;
}

/* Asks after each one, since a file that has come may call for another. */
static bool awaits_any(const struct pending_symbols *pending_symbols)
{
    bool awaits = false;
    ARRAY_EACH (module, &pending_symbols->modules)
        awaits |= image_awaits_debug_file((*module)->tables.image);
    return awaits;
}

void pending_symbols_await(struct pending_symbols *pending_symbols)
{
    while (pending_symbols && awaits_any(pending_symbols))
        downloads_wait(pending_symbols->downloads);
}

/* NULL unless the frame is a placeholder. */
static const struct site *site_behind(const struct pending_symbols *pending_symbols,
                                      const char *frame)
{
    size_t index = *frame == PLACEHOLDER_MARK ? strtoul(frame + 1, NULL, 10) : SIZE_MAX;
    return index < pending_symbols->sites.count ? pending_symbols->sites.items[index].site : NULL;
}

/* Returns whether any of them has no name after all. */
static bool replace_placeholders(const struct pending_symbols *pending_symbols, const char *stack,
                                 struct buffer *out)
{
    bool unnamed = false;
    while (*stack) {
        size_t length = strcspn(stack, ";");
        const struct site *site = site_behind(pending_symbols, stack);
        for (size_t i = 0; i < (site ? site->name_count : 1); i++) {
            buffer_add_text(out, out->size ? ";" : "");
            if (site)
                buffer_add_text(out, names_text(pending_symbols->naming->names, site->names[i]));
            else
                buffer_add(out, stack, length);
        }
        unnamed |= site && site->unnamed;
        stack += length + (stack[length] == ';');
    }
    return unnamed;
}

/* Names are longer than placeholders. Returns whether the stack newly counts as truncated. */
static bool cut_to_fit(struct buffer *stack)
{
    if (stack->size <= MESSAGE_MAX_STACK_BYTES)
        return false;
    AUTO(free) char *whole = buffer_take_text(stack);
    const char *kept = strchrnul(whole + strlen(whole) - MESSAGE_MAX_STACK_BYTES / 2, ';');
    buffer_printf(stack, "%.*s;" FRAME_TRUNCATED "%s", (int)strcspn(whole, ";"), whole, kept);
    return !strstr(whole, ";" FRAME_TRUNCATED ";");
}

static void write_held(const struct pending_symbols *pending_symbols, struct quality *quality)
{
    AUTO(buffer_release) struct buffer stack = { 0 };
    for (struct cursor held = cursor_over(pending_symbols->held.data, pending_symbols->held.size);
         ;) {
        bool counted_unnamed = cursor_u8(&held), found;
        struct message message;
        error_free(message_decode(&held, &message, &found));
        if (!found)
            return;
        stack.size = 0;
        if (replace_placeholders(pending_symbols, message.stack.stack, &stack) && !counted_unnamed)
            quality->unnamed += message.stack.count;
        if (cut_to_fit(&stack))
            quality->truncated += message.stack.count;
        message.stack.stack = buffer_text(&stack);
        output_add(&message);
    }
}

static void rename_kept(const struct pending_symbols *pending_symbols, struct composed *stack)
{
    name_list before = stack->frames;
    stack->frames = (name_list){ 0 };
    ARRAY_EACH (frame, &before) {
        const struct site *site =
            site_behind(pending_symbols, names_text(pending_symbols->naming->names, *frame));
        for (size_t i = 0; i < (site ? site->name_count : 1); i++)
            *ARRAY_PUSH(&stack->frames) = site ? site->names[i] : *frame;
        stack->unnamed |= site && site->unnamed;
    }
    free(before.items);
}

void pending_symbols_release(struct pending_symbols *pending_symbols, struct quality *quality)
{
    if (!pending_symbols || awaits_any(pending_symbols))
        return;
    ARRAY_EACH (postponed, &pending_symbols->sites) {
        free(postponed->site->names);
        naming_name_site(pending_symbols->naming, postponed->module, postponed->site);
    }
    write_held(pending_symbols, quality);
    if (pending_symbols->sites.count)
        MAP_EACH (entry, &pending_symbols->kept->by_number)
            rename_kept(pending_symbols, entry->value.pointer);
    ARRAY_EACH (module, &pending_symbols->modules) {
        (*module)->awaited = false;
        (*module)->users--;
    }
    pending_symbols->modules.count = pending_symbols->sites.count = 0;
    buffer_release(&pending_symbols->held);
    AUTO(free) char *note = downloads_take_note(pending_symbols->downloads);
    if (note)
        notes_add("%s", note);
}
