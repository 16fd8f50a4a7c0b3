/* The walkers of language runtimes, on scenes that are recorded from the test workloads. */
#include "fuzz/harness/scene.h"

static const struct scene_reader only_stacks;

SCENE_TARGET(dotnet, only_stacks)
SCENE_TARGET(go, only_stacks)
SCENE_TARGET(hotspot, only_stacks)
SCENE_TARGET(lua, only_stacks)
SCENE_TARGET(luajit, only_stacks)
SCENE_TARGET(perl, only_stacks)
SCENE_TARGET(php, only_stacks)
SCENE_TARGET(python, only_stacks)
SCENE_TARGET(ruby, only_stacks)
SCENE_TARGET(v8, only_stacks)
