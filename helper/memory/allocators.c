#include "memory/allocators.h"

#include "base/text.h"
#include "symbols/elf_symbols.h"
#include "unwind/code/flow.h"
#include <sys/param.h>

enum {
    MOST_JUMPS = 4,
    MOST_FOLLOWERS = 8,
    LONGEST_FUNCTION_BYTES = 16 << 10,
    NEAR_BYTES = 2 << 10, /* a longer jump is taken for a tail call */
};

struct known_function {
    const char *name;
    enum probe_role role;
};

/* Those of jemalloc as Rust programs link it, and of mimalloc. */
static const char *const prefixes[] = { "", "je_", "_rjem_", "mi_" };

static const struct known_function c_functions[] = {
    { "malloc", ROLE_ALLOCATES },
    { "valloc", ROLE_ALLOCATES },
    { "mallocx", ROLE_ALLOCATES },
    { "malloc_aligned", ROLE_ALLOCATES },
    { "zalloc_aligned", ROLE_ALLOCATES },
    { "calloc", ROLE_ALLOCATES_ARRAY },
    { "memalign", ROLE_ALLOCATES_SECOND },
    { "aligned_alloc", ROLE_ALLOCATES_SECOND },
    { "posix_memalign", ROLE_ALLOCATES_THIRD },
    { "realloc", ROLE_REALLOCATES },
    { "rallocx", ROLE_REALLOCATES },
    { "realloc_aligned", ROLE_REALLOCATES },
    { "free", ROLE_FREES },
    { "free_sized", ROLE_FREES },
    { "free_aligned_sized", ROLE_FREES },
    { "dallocx", ROLE_FREES },
    { "sdallocx", ROLE_FREES },
};

/* An allocator's own new and delete do not go through malloc() and free(), as libstdc++'s do. */
static const struct known_function operators[] = {
    { "_Znwm", ROLE_ALLOCATES }, { "_Znam", ROLE_ALLOCATES }, { "_ZdlPv", ROLE_FREES },
    { "_ZdaPv", ROLE_FREES },    { "_ZdlPvm", ROLE_FREES },   { "_ZdaPvm", ROLE_FREES },
};
static const char *const operator_endings[] = { "", "RKSt9nothrow_t", "St11align_val_t",
                                                "St11align_val_tRKSt9nothrow_t" };

/* HotSpot calls these whenever a thread's buffer cannot take an object. The rest of each symbol
 * differs between versions. */
static const struct known_function java_functions[] = {
    { "_ZN11AllocTracer27send_allocation_in_new_tlabE", ROLE_JAVA_BUFFER },
    { "_ZN11AllocTracer28send_allocation_outside_tlabE", ROLE_JAVA_OBJECT },
};

static bool is_for_this_machine(struct image *image)
{
    GElf_Ehdr header;
    return gelf_getehdr(image_elf(image), &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_machine == BY_ARCHITECTURE(EM_X86_64, EM_AARCH64);
}

static bool find_joined(struct image *image, const char *first, const char *second,
                        struct address_range *out)
{
    AUTO(free) char *name = xasprintf("%s%s", first, second);
    uint64_t size = 0;
    bool found = image_find_symbol(image, name, &out->start, &size);
    out->end = out->start + size;
    return found;
}

static bool has_allocator(struct image *image, const char *prefix)
{
    struct address_range range;
    return find_joined(image, prefix, "malloc", &range) &&
           find_joined(image, prefix, "free", &range);
}

bool allocator_is_in(struct image *image)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (has_allocator(image, prefixes[i]))
            return true;
    return false;
}

/* Returns false if there is one already. */
static bool add_site(struct allocator *allocator, uint64_t address, unsigned flags)
{
    ARRAY_EACH (site, &allocator->sites)
        if (site->address == address)
            return false;
    *ARRAY_PUSH(&allocator->sites) = (struct site_of_probe){ address, flags };
    return true;
}

/* Returns whether it has any. Where it jumps on through a pointer, there is no result yet. */
static bool add_returns(struct allocator *allocator, struct image *image,
                        struct address_range function)
{
    AUTO(sites_release) struct sites sites = { 0 };
    AUTO(error_free) struct error *err = sites_add(&sites, image, function);
    bool has_any = false;
    ARRAY_EACH (site, &sites.all) {
        if (err || site->flags)
            continue;
        add_site(allocator, site->address, ROLE_RETURNS << PROBE_ROLE_SHIFT);
        has_any = true;
    }
    return has_any;
}

/* As far as the first instruction that the kernel must step through, which costs more. */
static void add_followers(struct allocator *allocator, struct image *image, uint64_t address)
{
    struct flow flow, next;
    for (int i = 0; i < MOST_FOLLOWERS && flow_at(image, address, &flow); i++) {
        address += flow.bytes;
        if ((flow.kind != FLOW_ON && flow.kind != FLOW_PADDING && flow.kind != FLOW_JUMP_IF) ||
            !flow_at(image, address, &next) || next.kind == FLOW_RETURN)
            return;
        add_site(allocator, address,
                 ROLE_FOLLOWS << PROBE_ROLE_SHIFT | (next.emulated ? PROBE_EMULATED : 0));
        if (!flow.emulated)
            return;
    }
}

/* musl has no unwind tables. A function then ends at the first way out that no branch passes over.
 * Returns `start` if that is not found. */
static uint64_t end_of_function(struct image *image, uint64_t start)
{
    uint64_t from, end, reach = start;
    if (image_function_bounds(image, start, &from, &end))
        return from == start ? end : start;
    struct flow flow;
    for (uint64_t at = start; at - start < LONGEST_FUNCTION_BYTES && flow_at(image, at, &flow);) {
        at += flow.bytes;
        if (flow.kind == FLOW_JUMP_IF || (flow.kind == FLOW_JUMP && flow.target < at + NEAR_BYTES))
            reach = MAX(reach, flow.target);
        if (flow.kind != FLOW_ON && flow.kind != FLOW_PADDING && flow.kind != FLOW_JUMP_IF &&
            at > reach)
            return at;
    }
    return start;
}

/* Returns whether its returns can be probed. */
static bool add_function(struct allocator *allocator, struct image *image,
                         struct address_range function, enum probe_role role)
{
    struct flow first;
    /* One that only jumps to another of the file has the same arguments. */
    for (int jumps = 0; flow_at(image, function.start, &first) && first.kind == FLOW_JUMP;
         jumps++) {
        if (jumps == MOST_JUMPS)
            return false;
        function.start = function.end = first.target;
    }
    if (!flow_at(image, function.start, &first) || first.kind == FLOW_COMPUTED ||
        first.kind == FLOW_RETURN)
        return false;
    if (function.end == function.start)
        function.end = end_of_function(image, function.start);
    bool gives_address =
        role > ROLE_FREES && role < ROLE_JAVA_BUFFER && role != ROLE_ALLOCATES_THIRD;
    bool has_returns = gives_address && add_returns(allocator, image, function);
    unsigned flags = role << PROBE_ROLE_SHIFT | PROBE_ENTRY |
                     (first.emulated ? PROBE_EMULATED : 0) | (has_returns ? PROBE_HAS_RETURNS : 0);
    if (!add_site(allocator, function.start, flags) || role == ROLE_FREES)
        return has_returns;
    *ARRAY_PUSH(&allocator->functions) = function;
    /* All of such a function is known to be code. */
    if (has_returns)
        add_followers(allocator, image, function.start);
    return has_returns;
}

void allocator_find_native(struct allocator *allocator, struct image *image)
{
    struct address_range range;
    if (!is_for_this_machine(image))
        return;
    for (size_t p = 0; p < COUNT_OF(prefixes); p++) {
        for (size_t i = 0, count = has_allocator(image, prefixes[p]) ? COUNT_OF(c_functions) : 0;
             i < count; i++)
            if (find_joined(image, prefixes[p], c_functions[i].name, &range))
                allocator->lacks_returns |=
                    !add_function(allocator, image, range, c_functions[i].role) && i == 0;
    }
    for (size_t i = 0; allocator->sites.count && i < COUNT_OF(operators); i++)
        for (size_t e = 0; e < COUNT_OF(operator_endings); e++)
            if (find_joined(image, operators[i].name, operator_endings[e], &range))
                add_function(allocator, image, range, operators[i].role);
}

void allocator_find_java(struct allocator *allocator, struct image *image)
{
    struct elf_symbols symbols;
    for (unsigned table = 0; is_for_this_machine(image) && !allocator->sites.count &&
                             image_symbols(image, table, &symbols);
         table++) {
        for (size_t i = 1; i < symbols.count; i++) {
            const char *name = elf_symbols_name(&symbols, i);
            for (size_t k = 0; k < COUNT_OF(java_functions); k++) {
                if (!text_starts_with(name, java_functions[k].name) || strchr(name, '.'))
                    continue;
                GElf_Sym symbol = elf_symbols_at(&symbols, i);
                add_function(
                    allocator, image,
                    (struct address_range){ symbol.st_value, symbol.st_value + symbol.st_size },
                    java_functions[k].role);
            }
        }
    }
}

void allocator_release(struct allocator *allocator)
{
    free(allocator->sites.items);
    free(allocator->functions.items);
}
