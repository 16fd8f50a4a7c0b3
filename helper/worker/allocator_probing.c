#include "worker/allocator_probing.h"

#include "base/text.h"
#include "ipc/call.h"
#include "memory/allocators.h"
#include "process/notes.h"

#include <errno.h>

struct known_file {
    unsigned traits;
    bool is_searched, has_entries, has_others;
    struct allocator allocator;
};

static struct known_file *file_of(struct allocator_probing *probing, struct module *module)
{
    struct image *image = module && module->file ? module_image(module) : NULL;
    struct known_file *file = image ? map_pointer(&probing->files, module->file) : NULL;
    if (image && !file) {
        map_set_pointer(&probing->files, module->file, file = xcalloc(1, sizeof(*file)));
        file->traits = methods_traits_of(image, module->path);
    }
    return file;
}

static void search(struct known_file *file, struct module *module, bool is_java)
{
    file->is_searched = true;
    if (is_java)
        allocator_find_java(&file->allocator, module_image(module));
    else
        allocator_find_native(&file->allocator, module_image(module));
    if (is_java && !file->allocator.sites.count)
        notes_add("Java's allocations cannot be seen, as this libjvm.so has no symbols for "
                  "AllocTracer; install its debug symbols.");
}

static bool ask_for(struct allocator_probing *probing, struct module *module,
                    const struct site_of_probe *site)
{
    uint64_t offset;
    if (probing->was_refused ||
        !image_offset_of_address(module_image(module), site->address, &offset))
        return false;
    int answer = call_make(probing->calls, CALL_PROBE, module->file,
                           offset << PROBE_FLAG_BITS | site->flags, NULL)
                     .number;
    probing->was_refused = answer == -EPERM;
    if (answer && !probing->was_refused)
        notes_add("The allocator in %s is not probed in full (%s), so its figures may be wrong.",
                  text_basename(module->path), strerror(-answer));
    return !answer;
}

static bool is_for_pairs(const struct site_of_probe *site)
{
    enum probe_role role = site->flags >> PROBE_ROLE_SHIFT;
    return role == ROLE_RETURNS || role == ROLE_FREES;
}

/* Frees come first: should there be too many probes, a missed free would make a false leak. */
static bool ask_for_file(struct allocator_probing *probing, struct known_file *file,
                         struct module *module, bool pairs)
{
    bool asked = false;
    ARRAY_EACH (site, &file->allocator.sites)
        if (pairs && !file->has_others && is_for_pairs(site))
            asked |= ask_for(probing, module, site);
    ARRAY_EACH (site, &file->allocator.sites)
        if (!file->has_entries && !is_for_pairs(site) &&
            (!probing->is_heap || site->flags & PROBE_HAS_RETURNS || !(site->flags & PROBE_ENTRY)))
            asked |= ask_for(probing, module, site);
    file->has_entries = true;
    file->has_others |= pairs;
    return asked;
}

unsigned allocator_probing_cover(struct allocator_probing *probing, struct process *process)
{
    unsigned traits = 0, wishes = probing->wishes;
    ARRAY_EACH (mapping, &process->mappings.sorted) {
        const struct known_file *file = file_of(probing, mapping->module);
        traits |= file ? file->traits : 0;
    }
    bool wants_java = traits & TRAIT_JAVA && !probing->is_heap, asked = false;
    bool pairs = probing->is_heap || traits & TRAIT_INTERPRETER || wishes & WISH_PAIRS;
    ARRAY_EACH (mapping, &process->mappings.sorted) {
        struct known_file *file = file_of(probing, mapping->module);
        if (!file || !(file->traits & (wants_java ? TRAIT_JAVA : TRAIT_ALLOCATOR)))
            continue;
        if (!file->is_searched)
            search(file, mapping->module, wants_java);
        if (probing->is_heap && file->allocator.lacks_returns)
            notes_add("The returns of malloc() in %s cannot be probed safely, so its blocks are "
                      "not followed.",
                      text_basename(mapping->module->path));
        else
            asked |= ask_for_file(probing, file, mapping->module, pairs);
    }
    probing->has_probes |= asked;
    if (probing->has_probes && pairs)
        wishes |= WISH_PAIRS;
    if (probing->is_heap ? !(traits & TRAIT_GO) || traits & TRAIT_ALLOCATOR
                         : probing->has_probes && traits & TRAIT_INTERPRETER)
        wishes |= WISH_FAULTS;
    if (asked || wishes != probing->wishes)
        call_make(probing->calls, CALL_PROBE, 0, wishes, NULL);
    probing->wishes = wishes;
    return traits;
}

bool allocator_probing_has(const struct allocator_probing *probing,
                           const struct walked_frame *frame, bool *is_java)
{
    const struct known_file *file =
        frame->site ? map_pointer(&probing->files, frame->module->file) : NULL;
    *is_java = file && file->traits & TRAIT_JAVA;
    for (size_t i = 0; file && i < file->allocator.functions.count; i++) {
        struct address_range range = file->allocator.functions.items[i];
        if (frame->site->named_at == range.start || address_range_has(range, frame->site->named_at))
            return true;
    }
    return false;
}
