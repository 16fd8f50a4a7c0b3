#include "runtimes/dotnet/dotnet.h"

#include "base/clock.h"
#include "runtimes/dotnet/methods.h"
#include "runtimes/dotnet/unwind.h"
#include "runtimes/recognition.h"

enum {
    MAX_PLACES = 1 << 16,
    /* How long to trust what was read of code that can be freed. */
    TRUST_MS = 100,
    /* Stubs make no calls, and push at most this before they jump. */
    MAX_STUB_WORDS = 3,
};

struct method {
    uint64_t address;
    enum dotnet_method_kind kind;
    char name[];
};

/* One address that a stack has passed through. */
struct place {
    struct unwind_rule rule;
    const struct method *method;
    frame_id frame; /* 0 until it is needed */
    bool is_handler;
    uint64_t stale_ns;
};

struct dotnet {
    struct dotnet_vm vm;
    struct map places;  /* by twice the pc, plus one unless it is a return address */
    struct map methods; /* that cannot be freed, by address */
    ARRAY(struct method *) all_methods;

    /* Of the walk's latest managed frame. */
    size_t next_depth;
    uint64_t handler_of;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "g_dacTable");
}

/* The second and third numbers of a file's version are not those that users know: 8.0.1525 is
 * 8.0.15 of the year 25. */
static void read_version(struct image *image, struct buffer *out)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    version_in_image(image, "@(#)Version ", &text);
    char *rest;
    unsigned long major = strtoul(buffer_text(&text), &rest, 10);
    unsigned long minor = *rest ? strtoul(rest + 1, &rest, 10) : 0;
    if (major && *rest)
        buffer_printf(out, "%lu.%lu.%lu", major, minor, strtoul(rest + 1, NULL, 10) / 100);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    read_version(target->image, version);
    AUTO(free) struct dotnet *dotnet = xcalloc(1, sizeof(*dotnet));
    TRY(dotnet_vm_open(target, buffer_text(version), dotnet_code_check, &dotnet->vm));
    *state = take(&dotnet);
    return NULL;
}

static void forget(struct dotnet *dotnet)
{
    MAP_EACH (entry, &dotnet->places)
        free(entry->value.pointer);
    map_release(&dotnet->places);
    map_release(&dotnet->methods);
    while (dotnet->all_methods.count)
        free(dotnet->all_methods.items[--dotnet->all_methods.count]);
}

static void detach(void *state)
{
    struct dotnet *dotnet = state;
    forget(dotnet);
    free(dotnet->all_methods.items);
    free(dotnet);
}

static const char *shows_only(const void *state)
{
    (void)state;
    return "its methods, without file and line";
}

static const struct method *method_of(struct dotnet *dotnet, const struct dotnet_code *code)
{
    struct method *method = map_pointer(&dotnet->methods, code->method);
    if (method)
        return method;
    AUTO(buffer_release) struct buffer name = { 0 };
    enum dotnet_method_kind kind = dotnet_method_name(&dotnet->vm, code->method, &name);
    *ARRAY_PUSH(&dotnet->all_methods) = method = xmalloc(sizeof(*method) + name.size + 1);
    *method = (struct method){ code->method, kind };
    memcpy(method->name, buffer_text(&name), name.size + 1);
    if (kind == DOTNET_METHOD_DEFINED && !code->may_be_freed)
        map_set_pointer(&dotnet->methods, code->method, method);
    return method;
}

/* NULL unless it is in a method. */
static struct place *place_at(struct dotnet *dotnet, uint64_t pc, bool interrupted,
                              uint64_t time_ns)
{
    uint64_t key = 2 * pc + interrupted;
    struct place *known = map_pointer(&dotnet->places, key);
    if (known && time_ns < known->stale_ns)
        return known;
    struct dotnet_code code;
    struct place place = { .stale_ns = UINT64_MAX };
    if (!dotnet_code_at(&dotnet->vm, pc - !interrupted, &code) ||
        !dotnet_unwind_rule(dotnet->vm.memory, &code, pc, interrupted, &place.rule))
        return known; /* it has been freed, or the process has ended */
    place.method = method_of(dotnet, &code);
    place.is_handler = code.is_handler;
    if (code.may_be_freed || place.method->kind == DOTNET_METHOD_EMITTED ||
        place.method->kind == DOTNET_METHOD_UNREADABLE)
        place.stale_ns = time_ns + TRUST_MS * NS_PER_MS;
    if (!known)
        map_set_pointer(&dotnet->places, key, known = xmalloc(sizeof(*known)));
    *known = place;
    return known;
}

static void begin(void *state, struct walk *walk, struct cursor capture)
{
    (void)walk;
    (void)capture;
    struct dotnet *dotnet = state;
    if (dotnet->places.count > MAX_PLACES || dotnet->all_methods.count > MAX_PLACES)
        forget(dotnet);
    dotnet->next_depth = SIZE_MAX;
}

static void add_method(struct dotnet *dotnet, struct walk *walk, struct place *place)
{
    const struct method *method = place->method;
    bool follows_managed = walk->depth == dotnet->next_depth;
    /* A method calls its own `finally` handlers. */
    bool repeats = follows_managed && dotnet->handler_of == method->address;
    dotnet->next_depth = walk->depth + 1;
    dotnet->handler_of = place->is_handler ? method->address : 0;
    if (method->kind == DOTNET_METHOD_STUB) {
        walk_add_generated(walk, method->name);
        dotnet->next_depth = SIZE_MAX;
        return;
    }
    if (!follows_managed)
        walk_add_stand_in(walk, "[.NET code]");
    if (method->kind == DOTNET_METHOD_UNREADABLE)
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    if (method->kind == DOTNET_METHOD_UNREADABLE || repeats || !walk_wants_script(walk))
        return;
    if (!place->frame)
        place->frame =
            walk_script_frame(walk, (struct source_frame){ .name = method->name }, false);
    walk_add_script(walk, place->frame);
}

static bool returns_from_stub(struct dotnet *dotnet, struct walk *walk, uint64_t address)
{
    struct mapping *mapping = mappings_find(&walk->process->mappings, address - 1);
    if (!mapping || !mapping_image(mapping))
        return mapping && place_at(dotnet, address, false, walk->sample->time_ns);
    struct site *site = module_site(mapping->module, address - mapping->bias, ARRIVAL_RETURN);
    return module_site_follows_call(mapping->module, site, address - mapping->bias);
}

static bool leave_stub(struct dotnet *dotnet, struct walk *walk)
{
    uint64_t sp = walk->registers.value[REGISTER_SP], address;
    for (int pushed = 0; pushed <= MAX_STUB_WORDS && stack_read(&walk->stack, sp, &address);
         pushed++) {
        sp += sizeof(address);
        if (returns_from_stub(dotnet, walk, address)) {
            walk_add_generated(walk, "[stub]");
            registers_set(&walk->registers, REGISTER_PC, address);
            registers_set(&walk->registers, REGISTER_SP, sp);
            return true;
        }
    }
    return false;
}

static bool step(void *state, struct walk *walk, enum step *step)
{
    struct dotnet *dotnet = state;
    if (walk->site)
        return false;
    bool interrupted = walk->arrival != ARRIVAL_RETURN;
    struct place *place =
        place_at(dotnet, walk->registers.value[REGISTER_PC], interrupted, walk->sample->time_ns);
    if (!place) {
        *step = STEP_MOVED;
        if (interrupted && leave_stub(dotnet, walk))
            return true;
        /* The frame pointer may lead on, but it passes over methods that do not keep it. */
        walk_miss_script(walk, SCRIPT_UNREADABLE);
        return false;
    }
    add_method(dotnet, walk, place);
    *step = rule_apply(&place->rule, &walk->registers, &walk->stack);
    return true;
}

const struct runtime dotnet_runtime = {
    .name = ".NET",
    .recognize = recognize,
    .unreadable = BY_ARCHITECTURE(NULL, "they can be read on x86-64, but not on arm64"),
    .attach = attach,
    .detach = detach,
    .shows_only = shows_only,
    .begin = begin,
    .step = step,
};
