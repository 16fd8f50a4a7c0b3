/* Where one build of CoreCLR keeps things. layout.c names each field's source. */
#pragma once

#include "runtimes/layout/layout.h"
#include "runtimes/runtime.h"

struct dotnet_layout {
    struct {
        layout_value next, start, end, section;
    } fragment;
    struct {
        layout_value start, flags, heap, module;
    } section;
    struct {
        layout_value base, map, last_stub_kind;
    } heap;
    struct {
        layout_value method, function_count, functions;
    } header;
    struct {
        layout_value composite, functions, function_count, methods, buckets;
    } precompiled;
    struct {
        layout_value token, token_bits, place_in_chunk, alignment, flags, dynamic_name;
    } method;
    struct {
        layout_value size, type, token;
    } chunk;
    struct {
        layout_value flags, token_shift, module;
        layout_value virtual_count; /* only where `module` is the one that loaded a generic type */
    } type;
    struct {
        layout_value precompiled, assembly, image, layout, base;
    } module;
};

/* The process, and what is known of it. */
struct dotnet_vm {
    struct dotnet_layout layout;
    struct remote *memory;
    uint64_t code_map; /* the top level of the map from addresses to sections of code */
};

/* `check` is given the vm with each candidate layout. */
struct error *dotnet_vm_open(const struct runtime_target *target, const char *version,
                             struct error *(*check)(const struct dotnet_vm *vm),
                             struct dotnet_vm *vm);
