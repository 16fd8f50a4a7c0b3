#include "symbols/debug_info.h"

#include "symbols/debug_search.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/dwarf_view.h"
#include "symbols/function_table.h"

/* In the order in which they are asked, the cheapest first. */
enum table {
    TABLE_STATIC,
    TABLE_DYNAMIC,
    TABLE_SEPARATE,
    TABLE_EMBEDDED,
    TABLE_COUNT
};

struct debug_info {
    const struct elf_file *file;
    char *path;
    struct debug_source source;

    struct debug_file separate, shared;
    struct elf_file *embedded;
    bool separate_sought, shared_sought, frames_opened, names_opened;

    struct function_table *tables[TABLE_COUNT];
    struct dwarf_view frames, names, shared_names;
    struct dwarf_scopes *scopes;
};

struct debug_info *debug_info_new(const struct elf_file *file, const char *path,
                                  const struct debug_source *source)
{
    struct debug_info *info = xcalloc(1, sizeof(*info));
    info->file = file;
    info->path = xstrdup(path);
    if (source)
        info->source = *source;
    return info;
}

static void close_names(struct debug_info *info)
{
    dwarf_scopes_free(take(&info->scopes));
    dwarf_view_release(&info->names);
    dwarf_view_release(&info->shared_names);
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    close_names(info);
    dwarf_view_release(&info->frames);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        function_table_free(info->tables[table]);
    debug_file_release(&info->separate);
    debug_file_release(&info->shared);
    elf_file_free(info->embedded);
    free(info->path);
    free(info);
}

/* NULL if there is none, or the file was never stripped. */
static const struct elf_file *separate_file(struct debug_info *info)
{
    bool whole = elf_file_section(info->file, ".symtab") && dwarf_section(info->file, "info");
    if (!info->separate_sought && !whole)
        info->separate = debug_search_separate(&info->source, info->file, info->path);
    info->separate_sought = true;
    return info->separate.file;
}

static struct elf_symbols symbols_of(struct debug_info *info, enum table table)
{
    if (table == TABLE_DYNAMIC)
        return elf_symbols_dynamic(info->file);
    const struct elf_file *file = info->file;
    if (table == TABLE_SEPARATE)
        file = separate_file(info);
    if (table == TABLE_EMBEDDED)
        file = info->embedded = info->embedded ? info->embedded : debug_search_embedded(file);
    return file ? elf_symbols_static(file) : (struct elf_symbols){ 0 };
}

bool debug_info_symbols(struct debug_info *info, unsigned table, struct elf_symbols *out)
{
    if (table < TABLE_COUNT)
        *out = symbols_of(info, table);
    return table < TABLE_COUNT;
}

const char *debug_info_symbol(struct debug_info *info, const struct eh_frame *frames,
                              uint64_t address)
{
    const char *symbol = NULL;
    for (enum table table = 0; !symbol && table < TABLE_COUNT; table++) {
        if (!info->tables[table])
            info->tables[table] = function_table_new(symbols_of(info, table));
        symbol = function_table_find(info->tables[table], frames, address);
    }
    return symbol;
}

/* The file itself or its debug file, whichever has that section of DWARF, or NULL. */
static const struct elf_file *holder_of(struct debug_info *info, const char *section)
{
    if (dwarf_section(info->file, section))
        return info->file;
    const struct elf_file *separate = separate_file(info);
    return separate && dwarf_section(separate, section) ? separate : NULL;
}

static const struct elf_file *shared_file(struct debug_info *info, const struct elf_file *holder)
{
    bool separate = holder != info->file;
    if (!info->shared_sought)
        info->shared = debug_search_shared(&info->source, holder,
                                           separate ? info->separate.place : DEBUG_IN_TARGET,
                                           separate ? info->separate.where : info->path);
    info->shared_sought = true;
    return info->shared.file;
}

bool debug_info_awaits(struct debug_info *info)
{
    bool awaited = info->separate.pending || info->shared.pending;
    info->separate_sought &= !info->separate.pending;
    info->shared_sought &= !info->shared.pending;
    separate_file(info);
    const struct elf_file *holder = holder_of(info, "info");
    if (holder && debug_needs_shared(holder))
        shared_file(info, holder);
    if (awaited) { /* forget what was found to be missing */
        function_table_free(take(&info->tables[TABLE_SEPARATE]));
        info->names_opened = false;
        info->frames_opened = info->frames.dwarf != NULL;
    }
    return info->separate.pending || info->shared.pending;
}

/* Without its shared part DWARF is left unused: it would lack names, and libdw would go looking. */
static void open_names(struct debug_info *info)
{
    close_names(info);
    info->names_opened = true;
    const struct elf_file *holder = holder_of(info, "info");
    if (!holder)
        return;
    if (debug_needs_shared(holder)) {
        if (shared_file(info, holder))
            info->shared_names = dwarf_view_open(info->shared.file, DWARF_FOR_NAMES);
        if (!info->shared_names.dwarf || !dwarf_view_load_all(&info->shared_names, DWARF_INFO))
            return;
    }
    info->names = dwarf_view_open(holder, DWARF_FOR_NAMES);
    if (!info->names.dwarf)
        return;
    if (info->shared_names.dwarf)
        dwarf_setalt(info->names.dwarf, info->shared_names.dwarf);
    info->scopes = dwarf_scopes_new(&info->names);
}

void debug_info_calls(struct debug_info *info, uint64_t address, bool lines, call_chain *chain)
{
    if (!info->names_opened)
        open_names(info);
    if (info->scopes)
        dwarf_scopes_find(info->scopes, address, lines, chain);
}

Dwarf *debug_info_types(struct debug_info *info)
{
    if (!info->names_opened)
        open_names(info);
    return info->scopes && dwarf_view_load_all(&info->names, DWARF_INFO) ? info->names.dwarf : NULL;
}

bool debug_info_has_frames(struct debug_info *info)
{
    return holder_of(info, "frame") != NULL;
}

Dwarf *debug_info_frames(struct debug_info *info)
{
    if (!info->frames_opened && debug_info_has_frames(info))
        info->frames = dwarf_view_open(holder_of(info, "frame"), DWARF_FOR_UNWINDING);
    info->frames_opened = true;
    return info->frames.dwarf;
}

void debug_info_contents(struct debug_info *info, struct module_contents *contents)
{
    contents->symbols = symbols_of(info, TABLE_STATIC).count     ? SYMBOLS_ALL
                        : symbols_of(info, TABLE_SEPARATE).count ? SYMBOLS_SEPARATE
                        : symbols_of(info, TABLE_EMBEDDED).count ? SYMBOLS_EMBEDDED
                        : symbols_of(info, TABLE_DYNAMIC).count  ? SYMBOLS_EXPORTED
                                                                 : SYMBOLS_NONE;
    const struct elf_file *holder = holder_of(info, "info");
    contents->dwarf = !holder                                                    ? DWARF_NONE
                      : debug_needs_shared(holder) && !shared_file(info, holder) ? DWARF_INCOMPLETE
                      : holder == info->file                                     ? DWARF_OWN
                                                                                 : DWARF_SEPARATE;
}
