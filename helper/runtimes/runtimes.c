#include "runtimes/runtime.h"

#include "channel/call.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/luajit/luajit.h"
#include "runtimes/perl/perl.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

const struct runtime *const runtimes[] = {
    &go_runtime, &hotspot_runtime, &luajit_runtime, &python_runtime, &perl_runtime, &ruby_runtime,
    &v8_runtime,
    NULL,
};

uint64_t runtime_symbol(const struct runtime_target *target, const char *name)
{
    uint64_t address;
    return image_find_symbol(target->image, name, &address, NULL) ? address + target->bias : 0;
}

pid_t runtime_inner_tid(const struct runtime_target *target, pid_t tid)
{
    if (target->inner_pid == target->pid || tid == target->pid)
        return tid == target->pid ? target->inner_pid : tid;
    int inner = call_make(target->calls, CALL_INNER_TID, target->pid, tid, NULL).number;
    return inner > 0 ? inner : 0;
}
