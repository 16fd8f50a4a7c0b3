#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "runtimes/hotspot/frames.h"

struct hotspot {
    struct vm vm;
    struct places places;
};

static void hotspot_free(void *state)
{
    struct hotspot *hotspot = state;
    places_clear(&hotspot->places);
    vm_release(&hotspot->vm);
    free(hotspot);
}
DEFINE_AUTO(hotspot_free, struct hotspot *)

static bool recognize(struct image *image, const char *path)
{
    uint64_t address;
    return text_starts_with(text_basename(path), "libjvm.so") &&
           image_find_symbol(image, "gHotSpotVMStructs", &address, NULL);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    AUTO(hotspot_free) struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));
    struct vm *vm = &hotspot->vm;
    TRY(vm_open(target, version, vm));
    TRY(vm_survey(vm));
    hotspot->places.vm = vm;
    hotspot->places.every_scope_recorded = vm_flag(vm, "DebugNonSafepoints") == VM_FLAG_ON;
    *state = take(&hotspot);
    return NULL;
}

static void begin(void *state, struct walk *walk, struct cursor capture)
{
    (void)capture;
    (void)walk;
    struct hotspot *hotspot = state;
    places_trim(&hotspot->places);
}

static bool step(void *state, struct walk *walk, enum step *step)
{
    struct hotspot *hotspot = state;
    if (!vm_heap_at(&hotspot->vm, walk->registers.value[REGISTER_PC]))
        return false;
    *step = frames_step(&hotspot->places, walk);
    return true;
}

const struct runtime hotspot_runtime = {
    .name = "Java",
    .recognize = recognize,
    .attach = attach,
    .detach = hotspot_free,
    .begin = begin,
    .step = step,
};
