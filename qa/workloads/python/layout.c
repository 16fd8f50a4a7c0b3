/* Prints where our table for a version of CPython disagrees with that version's headers. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#include "../layout.h"
#include "runtimes/python/versions.h"

#ifndef Py_GIL_DISABLED
#define Py_GIL_DISABLED 0
#endif

static void check_objects(const struct python_layout *our)
{
    uint64_t header = python_after_header(our, 0);
    AT(header + PYTHON_OBJECT_TYPE, PyObject, ob_type);
    AT(header + PYTHON_OBJECT_LENGTH, PyASCIIObject, length);
    AT(header + PYTHON_TEXT_STATE, PyASCIIObject, state);
    AT(header + PYTHON_BYTES_DATA, PyBytesObject, ob_sval);
    SAME(our->text.ascii, sizeof(PyASCIIObject));
    SAME(our->text.compact, sizeof(PyCompactUnicodeObject));
    AT(our->code.first_line, PyCodeObject, co_firstlineno);
    AT(our->code.file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION == 9
    AT(our->code.lines, PyCodeObject, co_lnotab);
#else
    AT(our->code.lines, PyCodeObject, co_linetable);
#endif
}

static void check_threads(const struct python_layout *our)
{
    AT(PYTHON_THREAD_NEXT, PyThreadState, next);
    AT(our->thread.pthread, PyThreadState, thread_id);
    AT(our->thread.serial, PyThreadState, id);
#if PY_MINOR_VERSION >= 13
    AT(PYTHON_PUBLISHED_FREE_THREADED, _Py_DebugOffsets, free_threaded);
    AT(our->published_lists.first_interpreter, _Py_DebugOffsets, runtime_state.interpreters_head);
    AT(our->published_lists.next_interpreter, _Py_DebugOffsets, interpreter_state.next);
    AT(our->published_lists.first_thread, _Py_DebugOffsets, interpreter_state.threads_head);
    AT(our->thread.frame, PyThreadState, current_frame);
#else
    AT(our->lists.first_interpreter, _PyRuntimeState, interpreters.head);
    AT(our->lists.next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
    AT(our->lists.first_thread, PyInterpreterState, threads.head);
    AT(our->thread.cframe, PyThreadState, cframe);
    AT(our->cframe.frame, _PyCFrame, current_frame);
    AT(our->cframe.previous, _PyCFrame, previous);
#else
    AT(our->lists.first_thread, PyInterpreterState, tstate_head);
    AT(our->thread.frame, PyThreadState, frame);
#endif
#endif
}

static void check_frames(const struct python_layout *our)
{
#if PY_MINOR_VERSION >= 11
    AT(our->code.name, PyCodeObject, co_qualname);
    AT(our->code.bytecode, PyCodeObject, co_code_adaptive);
    AT(our->code.first_traceable, PyCodeObject, _co_firsttraceable);
    AT(our->frame.previous, _PyInterpreterFrame, previous);
    AT(our->frame.owner, _PyInterpreterFrame, owner);
    AT(our->frame.globals, _PyInterpreterFrame, f_globals);
    SAME(PYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#else
    AT(our->code.name, PyCodeObject, co_name);
    AT(our->frame.previous, PyFrameObject, f_back);
    AT(our->frame.code, PyFrameObject, f_code);
    AT(our->frame.globals, PyFrameObject, f_globals);
    AT(our->frame.instruction, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 13
    AT(our->frame.code, _PyInterpreterFrame, f_executable);
    AT(our->frame.instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
    AT(our->frame.code, _PyInterpreterFrame, f_code);
    AT(our->frame.instruction, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION == 11
    AT(our->frame.is_entry, _PyInterpreterFrame, is_entry);
    AT(our->frame.function, _PyInterpreterFrame, f_func);
#elif PY_MINOR_VERSION > 11
    AT(our->frame.function, _PyInterpreterFrame, f_funcobj);
#endif
#if Py_GIL_DISABLED
    AT(our->frame.bytecode_copy, _PyInterpreterFrame, tlbc_index);
    AT(our->code.bytecode_copies, PyCodeObject, co_tlbc);
    AT(PYTHON_BYTECODE_COPIES_ITEMS, _PyCodeArray, entries);
#endif
}

int main(void)
{
    const struct python_layout *our = python_layout_of(PY_MINOR_VERSION, Py_GIL_DISABLED);
    check_objects(our);
    check_threads(our);
    check_frames(our);
    return 0;
}
