#include "analysis/unnamed.h"

#include "analysis/owners.h"
#include "base/text.h"

#define LEAST_LISTED_SHARE 0.01

/* "libc.so.6" of "[libc.so.6+0x1f00]". */
static name_id file_of(struct names *files, const char *frame)
{
    const char *end = strrchr(frame, '+') ?: strrchr(frame, ']');
    return *frame == '[' && end ? names_intern(files, frame + 1, end - frame - 1) : 0;
}

static struct module_file module_of(const struct recording *recording, const char *file)
{
    for (frame_id id = 1; recording && id < recording->frames.all.count; id++) {
        struct module_file module = frame_table_get(&recording->frames, id)->function.module;
        if (module.path && text_equal(text_basename(module.path), file))
            return module;
    }
    return (struct module_file){ 0 };
}

struct unnamed unnamed_in(const struct profile *profile)
{
    AUTO(free) struct name_facts *facts = owners_facts(profile);
    AUTO(free) node_id *owners = owners_of(profile), *callers = owners_callers(profile, facts);
    AUTO(names_free) struct names *files = names_new();
    AUTO(free) double *shares = xcalloc(names_count(profile->names) + 1, sizeof(*shares));
    const struct node *nodes = profile->nodes.items;
    double total = profile_total_weight(profile);
    struct unnamed unnamed = { 0 };
    for (node_id id = 1; id < profile->nodes.count && total > 0; id++) {
        name_id name = nodes[owners[id]].name;
        if (!facts[name].is_unnamed && facts[name].origin <= CODE_SYSTEM)
            name = nodes[callers[id]].name;
        if (!facts[name].is_unnamed || nodes[id].weight <= 0)
            continue;
        unnamed.share += nodes[id].weight / total;
        shares[file_of(files, names_text(profile->names, name))] += nodes[id].weight / total;
    }
    shares[0] = shares[names_find(files, "unknown", strlen("unknown"))] = 0;
    while (unnamed.file_count < UNNAMED_MAX_FILES) {
        name_id heaviest = 0;
        for (name_id file = 1; file < names_count(files); file++)
            heaviest = shares[file] > shares[heaviest] ? file : heaviest;
        if (shares[heaviest] < LEAST_LISTED_SHARE)
            break;
        const char *name = names_text(files, heaviest);
        struct unnamed_file *file = &unnamed.files[unnamed.file_count++];
        *file = (struct unnamed_file){ "", module_of(profile->recording, name), shares[heaviest] };
        snprintf(file->name, sizeof(file->name), "%s", name);
        shares[heaviest] = 0;
    }
    return unnamed;
}
