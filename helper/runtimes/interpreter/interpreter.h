/* What interpreters with frames on the heap have in common. Their native stacks unwind like any
 * other. Their capture() writes a captured stack, whose runs then take the places of the native
 * frames of the interpreter's loop.
 *
 * Such a runtime's state starts with a struct interpreter, and its begin(), end() and detach() are
 * the ones here. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/runtime.h"
#include "symbols/eh_frame.h"
#include "unwind/code/code.h"

enum {
    INTERPRETER_THREAD_NOTES = 256,
    INTERPRETER_REENTRY_CALLERS = 4,
};

struct interpreter {
    /* Set by the runtime; all but the first may be empty. */
    struct address_range loop, loop_cold_part;
    struct address_range loop_body; /* what the loop calls to do its work */
    struct address_range reentry;   /* calls the loop again, to go on with the same run */
    /* Where those call the re-entry rather than jump to it, it is known by them alone, as the
     * one function between them and the loop. `callback` is the only other that can be there. */
    struct address_range reentry_callers[INTERPRETER_REENTRY_CALLERS], callback;

    /* For a runtime with anchors whose loop has no symbol: the first anchors show where it is. */
    const struct runtime_target *loop_is_sought_in;

    struct name_cache *name_cache;
    struct {
        _Atomic uint64_t address, check;
    } threads[INTERPRETER_THREAD_NOTES];

    struct cursor capture;
    struct script_stack stack; /* the runtime sets its find_line(), which is given this state */
    ARRAY(struct walked_frame) native;
    bool merged; /* the latest walk got language frames */
};

/* Allocates a zeroed state of that size. */
void *interpreter_new(size_t size, const struct runtime_target *target);

void interpreter_detach(void *state);
DEFINE_AUTO(interpreter_detach, void *)

void interpreter_begin(void *state, struct walk *walk, struct cursor capture);
void interpreter_end(void *state, struct walk *walk);

static inline bool interpreter_in_loop(const struct interpreter *interpreter, uint64_t address)
{
    return address_range_has(interpreter->loop, address) ||
           address_range_has(interpreter->loop_cold_part, address);
}

/* Where the function is in the process; empty if there is none. */
struct address_range interpreter_function(const struct runtime_target *target, const char *name);

/* Likewise, for the function around an address. */
struct address_range interpreter_function_at(const struct runtime_target *target, uint64_t address);

/* The largest function that this one branches to, which finds one that has no symbol. */
struct address_range interpreter_branch_target(const struct runtime_target *target,
                                               struct address_range function,
                                               enum branch_kind kind);

/* For capture(): notes the address of the runtime's record of the sampled thread. It is recalled
 * only with the same `circumstances`, and for a few seconds; else that gives 0. */
void interpreter_note_thread(struct interpreter *interpreter, const struct sample *sample,
                             uint64_t circumstances, uint64_t address);
uint64_t interpreter_recall_thread(struct interpreter *interpreter, const struct sample *sample,
                                   uint64_t circumstances);

/* Whether the address is in the kernel's copy of the stack, and so surely the sampled thread's. */
static inline bool interpreter_on_sampled_stack(const struct sample *sample, uint64_t address)
{
    return address - sample->user.value[REGISTER_SP] < sample->stack_bytes;
}
