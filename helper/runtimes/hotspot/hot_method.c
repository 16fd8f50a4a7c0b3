#include "runtimes/hotspot/hot_method.h"

#include "process/notes.h"

enum {
    FEWEST_SAMPLES = 200,
    /* A job that is always on starts over, so that the map stays small. */
    MOST_SAMPLES = 10000,
};

void hot_method_count(struct hot_method *hot, const struct walk *walk, frame_id frame)
{
    if (hot->is_noted)
        return;
    if (hot->samples > MOST_SAMPLES) {
        map_release(&hot->samples_of_function);
        *hot = (struct hot_method){ .samples = 1 };
    }
    /* Its lines are different frames, which share one copy of the name. */
    const char *name = frame_table_get(walk->table, frame)->function.name;
    uint64_t samples = map_number(&hot->samples_of_function, (uintptr_t)name) + 1;
    map_set_number(&hot->samples_of_function, (uintptr_t)name, samples);
    hot->is_noted = hot->samples >= FEWEST_SAMPLES && 3 * samples > hot->samples;
    if (hot->is_noted)
        notes_add(
            "Much of the JVM's time is in %s itself, which may include small methods that were "
            "inlined there. To see those, start it with -XX:+UnlockDiagnosticVMOptions "
            "-XX:+DebugNonSafepoints.",
            name);
}
