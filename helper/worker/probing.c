#include "worker/probing.h"

#include "base/text.h"
#include "ipc/call.h"
#include "ipc/probe.h"
#include "probes/lookup.h"
#include "probes/sites.h"
#include "process/notes.h"

#include <errno.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    MAX_FILE_LIST_BYTES = 300
};

struct probed_function {
    uint32_t file;
    struct address_range range;
};

struct probing {
    ARRAY(struct probed_function) probed;
    const char *file; /* the start of a file's name, or "" */
    int calls;
    struct lookup lookup;
    struct map searched; /* by file */
    bool met_file, met_go, committed;
    size_t functions, probes;
    struct buffer files; /* that have the function */
};

struct probing *probing_new(const char *function, int calls)
{
    size_t length = strcspn(function, "@");
    struct probing *probing = xmalloc(sizeof(*probing));
    *probing = (struct probing){ .file = function + length + (function[length] != '\0'),
                                 .calls = calls,
                                 .lookup.name = xstrndup(function, length) };
    return probing;
}

static struct error *ask_for_probes(struct probing *probing, struct module *module,
                                    const range_list *functions)
{
    struct image *image = module_image(module);
    GElf_Ehdr header;
    if (!gelf_getehdr(image_elf(image), &header) || header.e_machine != OWN_MACHINE ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_new(ERROR_UNSUPPORTED, "only this machine's 64-bit code can be probed");
    AUTO(sites_release) struct sites sites = { 0 };
    ARRAY_EACH (function, functions)
        if (sites.all.count <= MAX_PROBES)
            TRY(sites_add(&sites, image, *function));
    probing->probes += sites.all.count;
    if (probing->probes > MAX_PROBES)
        return error_new(ERROR_LIMIT,
                         "it takes more probes than the limit of %d; give NAME@FILE, or one "
                         "overload's symbol",
                         MAX_PROBES);
    ARRAY_EACH (site, &sites.all) {
        uint64_t offset = 0;
        errno = image_offset_of_address(image, site->address, &offset)
                    ? -call_make(probing->calls, CALL_PROBE, module->file,
                                 offset << PROBE_FLAG_BITS | site->flags, NULL)
                           .number
                    : ERANGE;
        if (errno)
            return error_errno("a probe was refused");
    }
    return NULL;
}

static bool is_wanted_file(const struct probing *probing, const char *path)
{
    return text_starts_with(*probing->file == '/' ? path : text_basename(path), probing->file);
}

struct error *probing_search(struct probing *probing, struct module *module)
{
    if (probing->committed || !module || !module->file ||
        map_number(&probing->searched, module->file) || !is_wanted_file(probing, module->path))
        return NULL;
    map_set_number(&probing->searched, module->file, 1);
    struct image *image = module_image(module);
    if (!image)
        return NULL;
    probing->met_file = true;
    probing->met_go |= image_is_go(image);
    range_list found = { 0 };
    lookup_in(&probing->lookup, image, &found);
    AUTO(free) struct address_range *owned = found.items;
    if (!found.count)
        return NULL;
    struct error *err = ask_for_probes(probing, module, &found);
    if (err)
        return error_prefix(err, "cannot time %s in %s", probing->lookup.name,
                            text_basename(module->path));
    if (probing->files.size < MAX_FILE_LIST_BYTES)
        buffer_printf(&probing->files, "%s%s", probing->functions ? ", " : "",
                      text_basename(module->path));
    probing->functions += found.count;
    ARRAY_EACH (range, &found)
        *ARRAY_PUSH(&probing->probed) = (struct probed_function){ module->file, *range };
    return NULL;
}

bool probing_commit(struct probing *probing)
{
    if (probing->committed || !probing->functions)
        return probing->committed;
    probing->committed = true;
    call_make(probing->calls, CALL_PROBE, 0, 0, NULL);
    if (probing->functions > 1)
        notes_add("%zu functions named %s, in %s, are timed as one; NAME@FILE or a mangled symbol "
                  "chooses among them.",
                  probing->functions, probing->lookup.name, buffer_text(&probing->files));
    return true;
}

static bool is_probed(const struct probing *probing, const struct walked_frame *frame)
{
    ARRAY_EACH (function, &probing->probed)
        if (frame->site && frame->module->file == function->file &&
            frame->site->named_at >= function->range.start &&
            frame->site->named_at < function->range.end)
            return true;
    return false;
}

bool probing_cut_walk(const struct probing *probing, struct walk *walk)
{
    ARRAY_EACH (frame, &walk->frames) {
        if (!is_probed(probing, frame))
            continue;
        walk->frames.count -= frame - walk->frames.items;
        memmove(walk->frames.items, frame, walk->frames.count * sizeof(*frame));
        return true;
    }
    return false;
}

static char *similar_names(const struct probing *probing, const char *before, const char *after)
{
    struct buffer text = { 0 };
    if (probing->lookup.similar_count) {
        buffer_add_text(&text, before);
        lookup_add_similar(&probing->lookup, &text);
        buffer_add_text(&text, after);
    }
    return buffer_take_text(&text);
}

struct error *probing_failure(const struct probing *probing)
{
    const char *name = probing->lookup.name;
    AUTO(free) char *similar = similar_names(probing, "; similar names: ", "");
    if (!probing->met_file && *probing->file)
        return error_new(ERROR_NOT_FOUND,
                         "the target has mapped no file whose name starts with %s; dryrun=yes "
                         "lists its files",
                         probing->file);
    if (probing->lookup.met_ifunc)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is an IFUNC, which stands for one of several functions that suit "
                         "different processors: give the one that kind=cpu shows, which may take "
                         "the library's debug symbols%s",
                         name, similar);
    return error_new(ERROR_NOT_FOUND,
                     "the target's files have no function %s: it may be inlined everywhere, or its "
                     "file stripped or not loaded yet%s%s",
                     name, probing->met_go ? ", and Go's own functions cannot be timed" : "",
                     similar);
}

void probing_explain_silence(const struct probing *probing)
{
    if (!probing->committed) {
        AUTO(error_free) struct error *err = probing_failure(probing);
        notes_add("Nothing was probed: %s.", err->message);
        return;
    }
    AUTO(free) char *similar = similar_names(probing, " Similar names: ", ".");
    notes_add("%s was never called. If the target does run that code, the compiler may have "
              "inlined it there, which no probe can see.%s",
              probing->lookup.name, similar);
}
