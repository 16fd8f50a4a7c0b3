/* What a register or a word of the stack holds along one way through machine code, in terms of the
 * registers where that way began. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is unknown. */
struct value {
    enum {
        VALUE_UNKNOWN,
        VALUE_CONSTANT, /* offset */
        VALUE_SUM,      /* base + offset */
        VALUE_LOADED    /* the word at base + offset */
    } form;
    int base;
    int64_t offset;
};

enum {
    VALUE_MAX_OFFSET = 1 << 28 /* no frame is larger */
};

/* Unknown unless `value` is a sum. */
static inline struct value value_plus(struct value value, int64_t offset)
{
    if (value.form != VALUE_SUM || __builtin_add_overflow(value.offset, offset, &value.offset) ||
        value.offset > VALUE_MAX_OFFSET || value.offset < -VALUE_MAX_OFFSET)
        return (struct value){ VALUE_UNKNOWN, 0, 0 };
    return value;
}

static inline bool value_is_sum(struct value value, int base)
{
    return value.form == VALUE_SUM && value.base == base;
}

static inline bool value_is_same_sum(struct value a, struct value b)
{
    return b.form == VALUE_SUM && value_is_sum(a, b.base) && a.offset == b.offset;
}
