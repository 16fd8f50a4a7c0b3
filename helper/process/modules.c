#include "process/modules.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "ipc/call.h"
#include "unwind/code/code.h"

#include <gelf.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A compiler that is run again and again should be read once. */
enum {
    KEPT_SECONDS = 10,
    MANY_MODULES = 2000,
};

static struct module *module_new(struct modules *modules, uint32_t file, const char *path)
{
    struct module *module = xcalloc(1, sizeof(*module));
    module->all = modules;
    module->file = file;
    module->path = xstrdup(path);
    return module;
}

static void module_free(struct module *module)
{
    MAP_EACH (entry, &module->sites) {
        struct site *site = entry->value.pointer;
        free(site->rule.frame);
        free(site->frames);
        free(site);
    }
    map_release(&module->sites);
    unwind_tables_release(&module->tables);
    image_free(module->tables.image);
    free(module->path);
    free(module);
}

struct module *modules_get(struct modules *modules, uint32_t file, const char *path)
{
    if (!file && text_equal(path, "[vdso]")) {
        if (!modules->vdso)
            modules->vdso = module_new(modules, 0, path);
        return modules->vdso;
    }
    if (!file && *path != '/')
        return NULL;
    /* Files that are out of reach are told apart by name alone. */
    uint64_t key = file ? file : XXH64(path, strlen(path), 0) | 1ULL << 63;
    struct module *module = map_pointer(&modules->by_file, key);
    if (!module) {
        module = module_new(modules, file, path);
        map_set_pointer(&modules->by_file, key, module);
    }
    module->times_heard++;
    module->idle_since_ns = 0;
    return module;
}

void modules_sweep(struct modules *modules, uint64_t time_ns)
{
    ARRAY(uint64_t) idle = { 0 };
    uint64_t kept_ns = modules->by_file.count > MANY_MODULES ? 0 : KEPT_SECONDS * NS_PER_SECOND;
    MAP_EACH (entry, &modules->by_file) {
        struct module *module = entry->value.pointer;
        module->idle_since_ns = module->users ? 0 : module->idle_since_ns ?: time_ns;
        if (module->idle_since_ns && time_ns > module->idle_since_ns + kept_ns)
            *ARRAY_PUSH(&idle) = entry->key;
    }
    ARRAY_EACH (key, &idle) {
        struct module *module = map_remove(&modules->by_file, *key);
        if (module->file)
            call_make(modules->calls, CALL_RELEASE_MAPPED, module->file, module->times_heard, NULL);
        module_free(module);
    }
    free(idle.items);
}

int module_open_file(const struct module *module)
{
    return module->file ? call_make(module->all->calls, CALL_OPEN_MAPPED, module->file, 0, NULL).fd
                        : -1;
}

static int open_debug_file(void *context, enum debug_place place, const char *where)
{
    const struct module *module = context;
    if (place == DEBUG_BY_SERVER)
        return downloads_open(module->all->downloads, where);
    return call_make(module->all->calls, CALL_OPEN_DEBUG, module->file, place, where).fd;
}

/* Every 64-bit process has the same one as we do. Its section headers come last. */
static struct image *open_vdso(const struct debug_source *source)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    return header
               ? image_from_memory(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                                   "[vdso]", source)
               : NULL;
}

struct image *module_image(struct module *module)
{
    if (module->opened)
        return module->tables.image;
    module->opened = true;
    struct debug_source source = { open_debug_file, module, module->all->debug_dirs };
    int fd = module_open_file(module);
    module->tables.image = module == module->all->vdso ? open_vdso(&source)
                           : fd >= 0                   ? image_open(fd, module->path, &source)
                                                       : NULL;
    return module->tables.image;
}

/* As makecontext() and other coroutine libraries do with the function that ends a coroutine. */
static bool is_planted(struct image *image, uint64_t address)
{
    uint64_t start, end;
    return image_function_bounds(image, address, &start, &end) && start == address &&
           !code_follows_call(image, address) && !code_returns_from_signal(image, address, false);
}

struct site *module_site(struct module *module, uint64_t address, enum arrival arrival)
{
    uint64_t key = address << 2 | arrival;
    struct site *site = map_pointer(&module->sites, key);
    if (site)
        return site;
    site = xcalloc(1, sizeof(*site));
    site->is_planted = arrival == ARRIVAL_RETURN && is_planted(module->tables.image, address);
    if (site->is_planted)
        arrival = ARRIVAL_INTERRUPTED;
    unwind_tables_find(&module->tables, address, arrival, &site->rule);
    /* A handler returns to the very start of the trampoline, which no call precedes. */
    site->named_at = address - (arrival == ARRIVAL_RETURN && !site->rule.is_signal_frame);
    map_set_pointer(&module->sites, key, site);
    return site;
}

bool module_site_follows_call(struct module *module, struct site *site, uint64_t address)
{
    if (!site->call_checked)
        site->follows_call =
            site->rule.is_signal_frame || code_follows_call(module->tables.image, address);
    site->call_checked = true;
    return site->follows_call;
}
