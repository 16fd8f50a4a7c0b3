/* The runtimes whose walkers know only x86-64's frames. They are still recognised, so that a
 * profile can say why it lacks their frames. */
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/luajit/luajit.h"
#include "runtimes/recognition.h"
#include "runtimes/v8/v8.h"

static const char REASON[] = "they can be read on x86-64, but not on arm64";

const struct runtime hotspot_runtime = {
    .name = "Java",
    .recognize = hotspot_recognize,
    .unreadable = REASON,
};
const struct runtime luajit_runtime = {
    .name = "LuaJIT",
    .recognize = luajit_recognize,
    .unreadable = REASON,
};
const struct runtime v8_runtime = {
    .name = "Node.js",
    .recognize = v8_recognize,
    .unreadable = REASON,
};
