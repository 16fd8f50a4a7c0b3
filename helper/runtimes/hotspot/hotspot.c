#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "process/notes.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/perf_map.h"
#include "runtimes/recognition.h"

struct hotspot {
    struct vm vm;
    bool walkable;
    struct places places; /* if it is */
    struct perf_map map;  /* if not */
};

static void hotspot_free(void *state)
{
    struct hotspot *hotspot = state;
    places_clear(&hotspot->places);
    vm_release(&hotspot->vm);
    free(hotspot);
}
DEFINE_AUTO(hotspot_free, struct hotspot *)

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    AUTO(hotspot_free) struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));
    struct vm *vm = &hotspot->vm;
    TRY(vm_open(target, version, vm));
    AUTO(error_free) struct error *obstacle = vm_survey(vm);
    hotspot->walkable = !obstacle;
    if (obstacle) {
        notes_add("Java %u cannot be walked: %s.", vm->version, obstacle->message);
        perf_map_start(&hotspot->map, target, vm);
    }
    hotspot->places.vm = vm;
    hotspot->places.every_scope_recorded = vm_flag(vm, "DebugNonSafepoints") == VM_FLAG_ON;
    *state = take(&hotspot);
    return NULL;
}

static const char *shows_only(const void *state)
{
    const struct hotspot *hotspot = state;
    return hotspot->walkable ? NULL
                             : "only the names that a perf map gives, as it cannot be walked";
}

static void begin(void *state, struct walk *walk, struct cursor capture)
{
    (void)capture;
    struct hotspot *hotspot = state;
    if (hotspot->walkable)
        places_trim(&hotspot->places);
    else if (walk_wants_script(walk))
        perf_map_refresh(&hotspot->map, walk->sample->time_ns);
}

/* Compiled code keeps anything in the frame pointer, so following it would skip frames. */
static bool stop_at_generated_code(const struct perf_map *map, struct walk *walk, enum step *step)
{
    if (map->has_frame_pointers || !walk->mapping || walk->mapping->module)
        return false;
    walk_add_native(walk);
    *step = STEP_STUCK;
    return true;
}

static bool step(void *state, struct walk *walk, enum step *step)
{
    struct hotspot *hotspot = state;
    if (!hotspot->walkable)
        return stop_at_generated_code(&hotspot->map, walk, step);
    if (!vm_heap_at(&hotspot->vm, walk->registers.value[REGISTER_PC]))
        return false;
    *step = frames_step(&hotspot->places, walk);
    return true;
}

const struct runtime hotspot_runtime = {
    .name = "Java",
    .recognize = hotspot_recognize,
    .attach = attach,
    .detach = hotspot_free,
    .shows_only = shows_only,
    .begin = begin,
    .step = step,
};
