/* Java methods, as the VM's metadata describes them. */
#pragma once

#include "runtimes/hotspot/vm.h"

enum {
    METHOD_NAME_BYTES = 1024,
    METHOD_FILE_BYTES = 256,
};

struct method {
    uint64_t code, code_end;      /* its bytecodes; a native method has none */
    uint64_t lines_end;           /* the line table, if any, lies between the code and this */
    unsigned first_line;          /* 0 if unknown */
    char name[METHOD_NAME_BYTES]; /* "java.util.HashMap.get" */
    char file[METHOD_FILE_BYTES]; /* may be "" */
};

/* False unless there is a method at that address. */
bool method_read(const struct vm *vm, uint64_t address, struct method *out);

/* Of any Klass, an array's too: "java.lang.String[]". */
bool method_class_name(const struct vm *vm, uint64_t class, char *out, size_t size);

/* The method's frame, running that bytecode. */
frame_id method_frame(const struct vm *vm, const struct method *method, uint32_t bytecode_index,
                      bool inlined, struct walk *walk);
