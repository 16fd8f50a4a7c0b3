#include "runtimes/others.h"

#define NO_READER "pmdaflamegraph cannot read this runtime"

#define UNREADABLE_RUNTIME(id, its_name, symbol, reason)                                           \
    static bool recognize_##id(struct image *image, const char *path)                              \
    {                                                                                              \
        (void)path;                                                                                \
        return runtime_defines(image, symbol);                                                     \
    }                                                                                              \
    const struct runtime id##_runtime = { .name = (its_name),                                      \
                                          .recognize = recognize_##id,                             \
                                          .unreadable = (reason) }

UNREADABLE_RUNTIME(erlang, "Erlang", "enif_make_atom",
                   NO_READER ", unless it was started with +JPperf true");
UNREADABLE_RUNTIME(guile, "Guile", "scm_call_n", NO_READER);
UNREADABLE_RUNTIME(mono, "Mono", "mono_jit_exec",
                   NO_READER ", unless it was started with --jitmap");
UNREADABLE_RUNTIME(pypy, "PyPy", "pypy_setup_home", NO_READER);
UNREADABLE_RUNTIME(r, "R", "Rf_eval", NO_READER);
UNREADABLE_RUNTIME(tcl, "Tcl", "Tcl_EvalObjv", NO_READER);
