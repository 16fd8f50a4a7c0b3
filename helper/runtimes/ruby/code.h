/* Ruby's instruction sequences: their names, and the lines of their instructions. */
#pragma once

#include "runtimes/interpreter/transcript.h"
#include "runtimes/ruby/versions.h"

struct ruby_code {
    const struct ruby_layout *layout;
    struct remote *memory;
    uint64_t body;
};

/* It borrows `code`. */
struct transcript_frame ruby_code_frame(const struct ruby_code *code);

/* The line of the instruction that covers that word of the code, or 0. */
unsigned ruby_code_line(const struct ruby_code *code, uint64_t word);
