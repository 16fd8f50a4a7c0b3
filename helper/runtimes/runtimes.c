#include "runtimes/runtime.h"

#include "runtimes/dotnet/dotnet.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/lua/lua.h"
#include "runtimes/luajit/luajit.h"
#include "runtimes/others.h"
#include "runtimes/perl/perl.h"
#include "runtimes/php/php.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

const struct runtime *const runtimes[] = {
    &go_runtime,   &hotspot_runtime, &luajit_runtime, &python_runtime,
    &perl_runtime, &ruby_runtime,    &v8_runtime,     &php_runtime,
    &lua_runtime,  &dotnet_runtime,  &erlang_runtime, &guile_runtime,
    &mono_runtime, &pypy_runtime,    &r_runtime,      &tcl_runtime,
    NULL,
};

uint64_t runtime_symbol(const struct runtime_target *target, const char *name)
{
    uint64_t address;
    return image_find_symbol(target->image, name, &address, NULL) ? address + target->bias : 0;
}

bool runtime_defines(struct image *image, const char *symbol)
{
    uint64_t address;
    return image_find_symbol(image, symbol, &address, NULL);
}

struct cursor runtime_constant(struct image *image, const char *symbol)
{
    uint64_t address;
    return image_find_symbol(image, symbol, &address, NULL) ? image_bytes_at(image, address)
                                                            : cursor_over(NULL, 0);
}
