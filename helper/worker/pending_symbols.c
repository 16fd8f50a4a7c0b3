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

struct deferral {
    struct downloads *downloads;
    struct naming *naming;
    struct kept_stacks *kept;
    ARRAY(struct module *) modules;
    ARRAY(struct postponed) sites;
    struct buffer held; /* messages, each after a byte that says if it counts as unnamed already */
};

struct deferral *deferral_new(struct downloads *downloads, struct naming *naming,
                              struct kept_stacks *kept)
{
    if (!downloads)
        return NULL;
    struct deferral *deferral = xmalloc(sizeof(*deferral));
    *deferral = (struct deferral){ .downloads = downloads, .naming = naming, .kept = kept };
    return deferral;
}

bool deferral_postpones(struct deferral *deferral, struct module *module, struct site *site)
{
    if (deferral && !module->server_asked) {
        module->server_asked = true;
        module->awaited = image_awaits_debug_file(module->tables.image);
        if (module->awaited) {
            module->users++;
            *ARRAY_PUSH(&deferral->modules) = module;
        }
    }
    if (!deferral || !module->awaited)
        return false;
    AUTO(free) char *placeholder = xasprintf("%c%zu", PLACEHOLDER_MARK, deferral->sites.count);
    *ARRAY_PUSH(&deferral->sites) = (struct postponed){ module, site };
    site->name_count = 1;
    site->names = xmalloc(sizeof(name_id));
    site->names[0] = names_intern_text(deferral->naming->names, placeholder);
    return true;
}

bool deferral_holds(struct deferral *deferral, const struct message *message, bool counted_unnamed)
{
    if (!deferral || !deferral->sites.count)
        return false;
    buffer_add_char(&deferral->held, counted_unnamed);
    message_encode(message, &deferral->held);
    if (deferral->held.size > MAX_HELD_BYTES)
        downloads_give_up(deferral->downloads);
    return true;
}

/* Asks after each one, since a file that has come may call for another. */
static bool awaits_any(const struct deferral *deferral)
{
    bool awaits = false;
    ARRAY_EACH (module, &deferral->modules)
        awaits |= image_awaits_debug_file((*module)->tables.image);
    return awaits;
}

void deferral_await(struct deferral *deferral)
{
    while (deferral && awaits_any(deferral))
        downloads_wait(deferral->downloads);
}

/* NULL unless the frame is a placeholder. */
static const struct site *site_behind(const struct deferral *deferral, const char *frame)
{
    size_t index = *frame == PLACEHOLDER_MARK ? strtoul(frame + 1, NULL, 10) : SIZE_MAX;
    return index < deferral->sites.count ? deferral->sites.items[index].site : NULL;
}

/* Returns whether any of them has no name after all. */
static bool replace_placeholders(const struct deferral *deferral, const char *stack,
                                 struct buffer *out)
{
    bool unnamed = false;
    while (*stack) {
        size_t length = strcspn(stack, ";");
        const struct site *site = site_behind(deferral, stack);
        for (size_t i = 0; i < (site ? site->name_count : 1); i++) {
            buffer_add_text(out, out->size ? ";" : "");
            if (site)
                buffer_add_text(out, names_text(deferral->naming->names, site->names[i]));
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

static void write_held(const struct deferral *deferral, struct quality *quality)
{
    AUTO(buffer_release) struct buffer stack = { 0 };
    for (struct cursor held = cursor_over(deferral->held.data, deferral->held.size);;) {
        bool counted_unnamed = cursor_u8(&held), found;
        struct message message;
        error_free(message_decode(&held, &message, &found));
        if (!found)
            return;
        stack.size = 0;
        if (replace_placeholders(deferral, message.stack.stack, &stack) && !counted_unnamed)
            quality->unnamed += message.stack.count;
        if (cut_to_fit(&stack))
            quality->truncated += message.stack.count;
        message.stack.stack = buffer_text(&stack);
        output_add(&message);
    }
}

static void rename_kept(const struct deferral *deferral, struct composed *stack)
{
    name_list before = stack->frames;
    stack->frames = (name_list){ 0 };
    ARRAY_EACH (frame, &before) {
        const struct site *site =
            site_behind(deferral, names_text(deferral->naming->names, *frame));
        for (size_t i = 0; i < (site ? site->name_count : 1); i++)
            *ARRAY_PUSH(&stack->frames) = site ? site->names[i] : *frame;
        stack->unnamed |= site && site->unnamed;
    }
    free(before.items);
}

void deferral_release(struct deferral *deferral, struct quality *quality)
{
    if (!deferral || awaits_any(deferral))
        return;
    ARRAY_EACH (postponed, &deferral->sites) {
        free(postponed->site->names);
        naming_name_site(deferral->naming, postponed->module, postponed->site);
    }
    write_held(deferral, quality);
    if (deferral->sites.count)
        MAP_EACH (entry, &deferral->kept->by_number)
            rename_kept(deferral, entry->value.pointer);
    ARRAY_EACH (module, &deferral->modules) {
        (*module)->awaited = false;
        (*module)->users--;
    }
    deferral->modules.count = deferral->sites.count = 0;
    buffer_release(&deferral->held);
    AUTO(free) char *note = downloads_take_note(deferral->downloads);
    if (note)
        notes_add("%s", note);
}
