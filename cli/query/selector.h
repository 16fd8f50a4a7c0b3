/* Prometheus's selectors: NAME{LABEL="VALUE", LABEL!="VALUE", LABEL=~"PATTERN", LABEL!~"PATTERN"}.
 * A pattern must match all of a value, and a label that is absent has the value "". */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/memory.h"

/* What NAME is a value of: the first if it has colons, as Grafana's variables write a type. */
#define SELECTOR_TYPE_LABEL "__profile_type__"
#define SELECTOR_NAME_LABEL "__name__"

struct matcher {
    char *label, *value;
    bool is_negated;
    void *pattern; /* compiled, or NULL if the value is plain */
};

/* All zeros admits everything. */
struct selector {
    ARRAY(struct matcher) matchers;
};

/* An ERROR_USAGE that names the place. Release the selector then too. */
struct error *selector_parse(const char *text, struct selector *selector);

void selector_release(struct selector *selector);
DEFINE_AUTO_VALUE(selector_release, struct selector)

/* Matches a set of model/labels.h. If it `is_partial`, its absent labels may yet have any value.
 * It fails for a pattern that takes too long. */
struct error *selector_admits(const struct selector *selector, struct cursor set, bool is_partial,
                              bool *admits);
