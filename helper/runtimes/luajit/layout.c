#include "runtimes/luajit/layout.h"

const struct lua_layout lua_layouts[] = {
    {
        .reference_bytes = 8,
        .frame_bytes = 16,
        .c_frame = { .nres = 8, .state = 16 },
        .thread = { .glref = 16, .base = 32, .maxstack = 48, .stack = 56, .env = 72, .cframe = 80 },
        .function = { .pc = 32, .f = 40 },
        .prototype = { .bytes = 104,
                       .sizebc = 12,
                       .k = 32,
                       .sizekgc = 48,
                       .sizept = 56,
                       .sizeuv = 60,
                       .chunkname = 64,
                       .firstline = 72,
                       .lineinfo = 80,
                       .uvinfo = 88,
                       .varinfo = 96 },
        .table = { .metatable = 32, .node = 40, .hmask = 52 },
        .upvalue_v = 32,
        .string_text = 24,
        .trace = { .ir = 32,
                   .snap = 48,
                   .snapmap = 56,
                   .szmcode = 84,
                   .mcode = 88,
                   .spadjust = 102 },
        /* mov r14, [rbp+glref]; add r14, ... */
        .finds_dispatch = CODE_PATTERN("\x4c\x8b\x75\x10\x49\x81\xc6"),
        /* mov rax, [rcx+rax*8]; mov rax, [rax+mcode]; mov rbp, [rsp+16]; mov [r14+...], rdx */
        .enters_trace =
            CODE_PATTERN("\x48\x8b\x04\xc1\x48\x8b\x40\x58\x48\x8b\x6c\x24\x10\x49\x89\x96"),
        .base_from_rbp = CODE_PATTERN("\x48\x89\xea"),
        .base_from_thread = CODE_PATTERN("\x48\x8b\x55\x20"),
    },
    {
        .reference_bytes = 4,
        .frame_bytes = 8,
        .c_frame = { .nres = 16, .state = 24 },
        .thread = { .glref = 8, .base = 16, .maxstack = 32, .stack = 36, .env = 44, .cframe = 48 },
        .function = { .pc = 16, .f = 24 },
        .prototype = { .bytes = 64,
                       .sizebc = 8,
                       .k = 16,
                       .sizekgc = 24,
                       .sizept = 32,
                       .sizeuv = 36,
                       .chunkname = 40,
                       .firstline = 44,
                       .lineinfo = 52,
                       .uvinfo = 56,
                       .varinfo = 60 },
        .table = { .metatable = 16, .node = 20, .hmask = 28 },
        .upvalue_v = 16,
        .trace = { .ir = 16,
                   .snap = 32,
                   .snapmap = 40,
                   .szmcode = 60,
                   .mcode = 64,
                   .spadjust = 78 },
        .finds_dispatch = CODE_PATTERN("\x44\x8b\x75\x08\x41\x81\xc6"),
        .enters_trace = CODE_PATTERN("\x8b\x04\x81\x48\x8b\x40\x40\x8b\x6c\x24\x18\x41\x89\x96"),
        .base_from_rbp = CODE_PATTERN("\x89\xea"),
        .base_from_thread = CODE_PATTERN("\x8b\x55\x10"),
    },
    { 0 },
};

const struct snapshot_layout snapshot_layouts[] = {
    { .bytes = 12, .nsnap = { 6, 10 }, .ref = 4, .mcofs = 6, .nent = 10 }, /* from 2021 */
    { .bytes = 12, .nsnap = { 6, 10 }, .ref = 4, .nent = 8 },              /* from 2019 */
    { .bytes = 8, .nsnap = { 28, 44 }, .ref = 2, .nent = 6 },
    { 0 },
};

const struct lua_series lua_series[] = {
    { "2.1.", .clears_jit_base = true, .fnew = 51, .gset = 55, .tsets = 61, .callm = 65,
      .itern = 70, .forl = 79, .jiterl = 84, .jmp = 88, .funcf = 89 },
    { "2.0.", .fnew = 49, .gset = 53, .tsets = 58, .callm = 61, .itern = 66, .forl = 75,
      .jiterl = 80, .jmp = 84, .funcf = 85 },
    { 0 },
};
