/* The walkers of language runtimes, on scenes that are recorded from the test workloads. */
#include "fuzz/harness/scene.h"

static bool walk_scene(struct cursor input)
{
    return scene_play(input).reached;
}

#define RUNTIME(name) FUZZ_TARGET(name, walk_scene, scene_record, .in_place = true)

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
