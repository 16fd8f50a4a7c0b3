/* The walkers of language runtimes, on scenes that are recorded from the test workloads. */
#include "fuzz/harness/scene.h"

static const struct scene_reader only_stacks;

static bool walk_scene(struct cursor input)
{
    return scene_play(&only_stacks, input).reached;
}

static void record(char **arguments)
{
    scene_record(&only_stacks, arguments);
}

#define RUNTIME(name) FUZZ_TARGET(name, walk_scene, record, .in_place = true)

RUNTIME(dotnet)
RUNTIME(go)
RUNTIME(hotspot)
RUNTIME(lua)
RUNTIME(luajit)
RUNTIME(perl)
RUNTIME(php)
RUNTIME(python)
RUNTIME(ruby)
RUNTIME(v8)
