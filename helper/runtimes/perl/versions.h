/* Where each version of Perl keeps things, if built with threads. Numbers are offsets in bytes. */
#pragma once

#include <stdint.h>

struct perl_layout {
    unsigned version;
    struct {
        uint16_t size, statement, stack, top_jump, first_jump;
    } interpreter;
    struct {
        uint16_t contexts, previous, top_index;
    } stack;
    struct {
        uint16_t size, calling_statement, return_op, sub, earlier_depth, required_name;
    } context;
    struct {
        uint16_t next, function, line, file;
    } op;
    struct {
        uint16_t package, first_op, glob, file, flags, depth;
    } sub;
    struct {
        uint16_t name, package;
    } glob;
    struct {
        uint16_t name, name_count;
    } package;
};

/* What is the same in all of them. A value's fields lie in a body that its first word points to. */
enum {
    PERL_VALUE_TYPE = 12,
    PERL_TYPE_SUB = 13,
    PERL_SUB_HAS_NO_GLOB = 0x8000,
    PERL_KEY_LENGTH = 4,
    PERL_KEY_TEXT = 8,
    PERL_KEY_IS_UTF8 = 1,
};

/* A context's first byte. */
enum {
    PERL_CONTEXT_KIND = 0xf,
    PERL_IN_SORT = 0,
    PERL_IN_BLOCK = 2,
    PERL_IN_SUB = 9,
    PERL_IN_EVAL = 11,
    PERL_IN_DEFER = 13,

    PERL_SUB_IS_IN_PATTERN = 0x40,
    PERL_SUB_IS_FAKE = 0x80,
    PERL_EVAL_IS_BLOCK = 0x40,
};

/* Of Perl 5.`version`, or NULL. */
const struct perl_layout *perl_layout_of(unsigned version);

/* In words, for messages. */
extern const char perl_known_versions[];
