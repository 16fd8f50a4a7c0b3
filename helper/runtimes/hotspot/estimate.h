/* The scope of an instruction that lies between a compiled method's points. */
#pragma once

#include "runtimes/hotspot/nmethod.h"
#include "unwind/code/code.h"

/* The nearest point alone often belongs to a method that is not running, so this is only what the
 * points before and after the instruction have in common. */
uint32_t estimate_scope(const struct code_copy *code, const struct nmethod *nmethod, uint64_t pc);
