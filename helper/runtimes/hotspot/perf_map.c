#include "runtimes/hotspot/perf_map.h"

#include "base/clock.h"
#include "ipc/call.h"
#include "ipc/jvm_answer.h"
#include "process/notes.h"

#include <poll.h>

enum {
    FIRST_VERSION_WITH_MAPS = 16,
    ANSWER_WAIT_MS = 3000,
    RETRY_SECONDS = 1,
    REFRESH_SECONDS = 10,
};

static const char *const refusals[JVM_ANSWER_COUNT] = {
    [JVM_TOO_YOUNG] = "it was too young to be sent SIGQUIT safely",
    [JVM_NOT_LAUNCHED] = "it runs inside another program, which SIGQUIT might end",
    [JVM_STOPPED] = "it is stopped",
    [JVM_NO_HANDLER] = "it does not catch SIGQUIT",
    [JVM_NOT_TO_BE_SIGNALLED] = "it may have been started with -XX:+DisableAttachMechanism or -Xrs",
    [JVM_OUT_OF_REACH] = "its /tmp cannot be written to under its own uid",
    [JVM_SILENT] = "it did not answer",
    [JVM_REFUSED] = "it does not know Compiler.perfmap",
};

static enum jvm_answer ask(const struct perf_map *map)
{
    if (map->version < FIRST_VERSION_WITH_MAPS)
        return JVM_REFUSED;
    const struct runtime_target *target = map->target;
    AUTO(close)
    int fd = call_make(target->calls, CALL_ASK_JVM, target->pid, map->may_signal, NULL).fd;
    if (fd < 0)
        return JVM_OUT_OF_REACH;
    uint8_t answer;
    bool answered = poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ANSWER_WAIT_MS) == 1 &&
                    read(fd, &answer, 1) == 1 && answer < JVM_ANSWER_COUNT;
    return answered ? answer : JVM_SILENT;
}

void perf_map_refresh(struct perf_map *map, uint64_t time_ns)
{
    if (time_ns < map->ask_ns)
        return;
    enum jvm_answer answer = ask(map);
    map->may_signal &= answer == JVM_TOO_YOUNG;
    map->ask_ns = answer == JVM_WROTE_MAP   ? clock_monotonic_ns() + REFRESH_SECONDS * NS_PER_SECOND
                  : answer == JVM_TOO_YOUNG ? clock_monotonic_ns() + RETRY_SECONDS * NS_PER_SECOND
                                            : UINT64_MAX;
    if (answer == JVM_WROTE_MAP)
        notes_add("The JVM was asked for a perf map, as by jcmd Compiler.perfmap, and keeps it in "
                  "its /tmp. That names compiled methods only%s.",
                  map->has_frame_pointers ? ""
                                          : "; for their callers, start it with "
                                            "-XX:+PreserveFramePointer");
    else
        notes_add("No perf map was had from the JVM: %s.", refusals[answer]);
}

void perf_map_start(struct perf_map *map, const struct runtime_target *target, const struct vm *vm)
{
    *map = (struct perf_map){
        .target = target,
        .version = vm->version,
        .may_signal = vm_flag(vm, "DisableAttachMechanism") == VM_FLAG_OFF &&
                      vm_flag(vm, "ReduceSignalUsage") == VM_FLAG_OFF,
        .has_frame_pointers = vm_flag(vm, "PreserveFramePointer") == VM_FLAG_ON,
    };
}
