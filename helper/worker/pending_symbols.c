#include "worker/pending_symbols.h"

#include "process/notes.h"

struct placeholder {
    struct module *module;
    struct site *site; /* until it is named */
    frame_list frames; /* from then on */
};

struct pending_symbols {
    struct downloads *downloads;
    struct naming *naming;
    ARRAY(struct module *) modules;
    /* A placeholder is a frame of the kind STATE whose `address` is its index here, plus 1. They
     * stay, as a stack of a blocked thread may be charged at any later time. */
    ARRAY(struct placeholder) placeholders;
    size_t settled;
};

static bool postpone(void *context, struct module *module, struct site *site)
{
    struct pending_symbols *pending = context;
    if (!module->server_asked) {
        module->server_asked = true;
        module->awaited = image_awaits_debug_file(module->tables.image);
        if (module->awaited) {
            module->users++;
            *ARRAY_PUSH(&pending->modules) = module;
        }
    }
    if (!module->awaited)
        return false;
    *ARRAY_PUSH(&pending->placeholders) = (struct placeholder){ module, .site = site };
    struct frame frame = frame_of_kind(FUNCTION_KIND_STATE, FRAME_UNKNOWN);
    frame.address = pending->placeholders.count;
    site->frame_count = 1;
    site->frames = xmalloc(sizeof(frame_id));
    site->frames[0] = frame_table_add(&pending->naming->table, &frame);
    return true;
}

struct pending_symbols *pending_symbols_new(struct downloads *downloads, struct naming *naming)
{
    if (!downloads)
        return NULL;
    struct pending_symbols *pending = xmalloc(sizeof(*pending));
    *pending = (struct pending_symbols){ .downloads = downloads, .naming = naming };
    naming->postpone = postpone;
    naming->context = pending;
    return pending;
}

/* Asks after each one, since a file that has come may call for another. */
static bool awaits_any(const struct pending_symbols *pending)
{
    bool awaits = false;
    ARRAY_EACH (module, &pending->modules)
        awaits |= image_awaits_debug_file((*module)->tables.image);
    return awaits;
}

void pending_symbols_await(struct pending_symbols *pending)
{
    while (pending && awaits_any(pending))
        downloads_wait(pending->downloads);
}

void pending_symbols_give_up(struct pending_symbols *pending)
{
    if (pending)
        downloads_give_up(pending->downloads);
}

bool pending_symbols_settle(struct pending_symbols *pending)
{
    if (!pending)
        return true;
    if (awaits_any(pending))
        return false;
    for (; pending->settled < pending->placeholders.count; pending->settled++) {
        struct placeholder *placeholder = &pending->placeholders.items[pending->settled];
        struct site *site = take(&placeholder->site);
        free(site->frames);
        naming_name_site(pending->naming, placeholder->module, site);
        for (uint32_t i = 0; i < site->frame_count; i++)
            *ARRAY_PUSH(&placeholder->frames) = site->frames[i];
    }
    ARRAY_EACH (module, &pending->modules) {
        (*module)->awaited = false;
        (*module)->users--;
    }
    pending->modules.count = 0;
    AUTO(free) char *note = downloads_take_note(pending->downloads);
    if (note)
        notes_add("%s", note);
    return true;
}

void pending_symbols_replace(const struct pending_symbols *pending, frame_list *frames)
{
    if (!pending || !pending->placeholders.count)
        return;
    frame_list before = *frames;
    *frames = (frame_list){ 0 };
    ARRAY_EACH (id, &before) {
        struct frame frame = *frame_table_get(&pending->naming->table, *id);
        if (frame.function.kind != FUNCTION_KIND_STATE || !frame.address) {
            *ARRAY_PUSH(frames) = *id;
            continue;
        }
        ARRAY_EACH (named, &pending->placeholders.items[frame.address - 1].frames)
            *ARRAY_PUSH(frames) =
                frame.flags & FRAME_IS_COVERED ? naming_cover(pending->naming, *named) : *named;
    }
    free(before.items);
}
