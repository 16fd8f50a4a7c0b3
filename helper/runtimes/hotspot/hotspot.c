#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "process/notes.h"
#include "runtimes/hotspot/continuation.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/lock_reader.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/perf_map.h"
#include "runtimes/hotspot/virtual_threads.h"
#include "runtimes/recognition.h"

struct hotspot {
    struct vm vm;
    bool walkable;
    struct places places; /* if it is */
    struct perf_map map;  /* if not */
    struct continuations continuations;
    bool has_continuations;
    struct cursor capture;
    struct objects objects;
    struct java_threads threads;
    _Atomic(struct java_locks *) locks; /* NULL until kind=lock needs it */
    struct virtual_threads virtual_threads;
};

static void hotspot_free(void *state)
{
    struct hotspot *hotspot = state;
    places_clear(&hotspot->places);
    map_release(&hotspot->places.hot_method.samples_of_function);
    virtual_threads_forget(&hotspot->virtual_threads);
    java_threads_release(&hotspot->threads);
    free(hotspot->locks);
    heap_objects_release(&hotspot->objects);
    vm_release(&hotspot->vm);
    free(hotspot);
}
DEFINE_AUTO(hotspot_free, struct hotspot *)

static uint64_t find_parked_holder(void *context, uint64_t object)
{
    struct hotspot *hotspot = context;
    return hotspot->has_continuations ? virtual_threads_holder(&hotspot->virtual_threads, object)
                                      : 0;
}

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
    hotspot->places.vm = hotspot->objects.vm = vm;
    hotspot->threads =
        (struct java_threads){ &hotspot->objects, .find_parked_holder = find_parked_holder,
                               .context = hotspot };
    hotspot->virtual_threads = (struct virtual_threads){ &hotspot->threads, &hotspot->continuations,
                                                         .places = &hotspot->places };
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

static bool needs_capture(void *state, uint64_t time_ns)
{
    struct hotspot *hotspot = state;
    hotspot->has_continuations =
        hotspot->has_continuations ||
        (hotspot->walkable && continuations_appear(&hotspot->continuations, &hotspot->vm, time_ns));
    return hotspot->has_continuations;
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    const struct hotspot *hotspot = state;
    continuations_capture(&hotspot->continuations, &hotspot->vm, sample, memory, out);
}

static void begin(void *state, struct walk *walk, struct cursor captured)
{
    struct hotspot *hotspot = state;
    hotspot->capture = captured;
    hotspot->places.hot_method.samples++;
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
    *step = frames_step(&hotspot->places, hotspot->capture, walk);
    return true;
}

void hotspot_class_name(const void *state, uint64_t class, char *out, size_t size)
{
    const struct hotspot *hotspot = state;
    if (!hotspot->walkable || !method_class_name(&hotspot->vm, class, out, size))
        *out = '\0';
}

static void survey(void *state)
{
    struct hotspot *hotspot = state;
    if (!hotspot->walkable)
        return;
    objects_open(&hotspot->objects);
    java_threads_read(&hotspot->threads);
    virtual_threads_forget(&hotspot->virtual_threads);
}

static void list_tasks(void *state, struct task_reader *reader)
{
    struct hotspot *hotspot = state;
    if (!needs_capture(hotspot, reader->sample->time_ns))
        return;
    survey(hotspot);
    places_trim(&hotspot->places);
    virtual_threads_list(&hotspot->virtual_threads, reader);
}

static void explain(void *state, const struct walk *walk, pid_t inner_tid, struct wait *out)
{
    (void)walk;
    const struct hotspot *hotspot = state;
    java_threads_explain(&hotspot->threads, inner_tid, out);
}

static void prepare_locks(void *state)
{
    struct hotspot *hotspot = state;
    if (!hotspot->locks)
        hotspot->locks = java_locks_new(&hotspot->threads);
    if (hotspot->walkable)
        java_locks_prepare(hotspot->locks);
}

static void read_locks(void *state, const struct sample *sample, struct remote *memory,
                       struct thread_locks *out)
{
    java_locks_read_thread(((struct hotspot *)state)->locks, sample, memory, out);
}

static uint64_t read_owner(void *state, struct remote *memory, lock_id lock)
{
    return java_locks_read_owner(((struct hotspot *)state)->locks, memory, lock);
}

static void add_lock_name(void *state, lock_id lock, uint64_t class, struct buffer *out)
{
    java_locks_add_name(((struct hotspot *)state)->locks, lock, class, out);
}

const struct runtime hotspot_runtime = {
    .name = "Java",
    .recognize = hotspot_recognize,
    .attach = attach,
    .detach = hotspot_free,
    .shows_only = shows_only,
    .needs_capture = needs_capture,
    .capture = capture,
    .begin = begin,
    .step = step,
    .waits = &(const struct runtime_waits){ FRAME_VIRTUAL_THREADS, list_tasks, survey,
                                            .explain = explain },
    .locks = &(const struct lock_reader){ read_locks, read_owner, add_lock_name,
                                          .prepare = prepare_locks },
};
