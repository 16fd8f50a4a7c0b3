/* Which samples are wanted, by their labels. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "model/labels.h"

struct condition {
    char *label, *value;
};

/* All zeros admits everything. A sample must meet one of the conditions on each label. */
struct conditions {
    ARRAY(struct condition) all;
};

void conditions_release(struct conditions *conditions);

void conditions_add(struct conditions *conditions, const char *label, const char *value);

/* Takes "LABEL=VALUE". The values of pid and tid may be lists. */
struct error *conditions_parse(struct conditions *conditions, const char *text);

/* The labels that it takes to decide, by label_bit(). */
unsigned conditions_labels(const struct conditions *conditions);

bool conditions_admit(const struct conditions *conditions, struct cursor labels);
