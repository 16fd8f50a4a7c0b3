#include "model/labels.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/container.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const known[] = { LABEL_HOST,      LABEL_JOB,    LABEL_PID,      LABEL_TID,
                                     LABEL_COMM,      LABEL_THREAD, LABEL_CGROUP,   LABEL_UNIT,
                                     LABEL_CONTAINER, LABEL_POD,    LABEL_NAMESPACE };

unsigned label_bit(const char *key)
{
    size_t i = 0;
    while (i < COUNT_OF(known) && !text_equal(key, known[i]))
        i++;
    return 1U << i;
}

bool label_is_known(const char *key)
{
    return label_bit(key) < 1U << COUNT_OF(known);
}

void labels_add(struct buffer *set, struct label label)
{
    if (!label.value || !*label.value)
        return;
    buffer_add_string(set, label.key);
    buffer_add_string(set, label.value);
    buffer_add_char(set, label.unit != NULL);
    if (label.unit)
        buffer_add_string(set, label.unit);
}

void labels_add_number(struct buffer *set, const char *key, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    labels_add(set, (struct label){ .key = key, .value = text });
}

void labels_add_cgroup(struct buffer *set, const char *path, const char *container)
{
    labels_add(set, (struct label){ .key = LABEL_CGROUP, .value = path });
    AUTO(free) char *copy = xstrdup(path);
    const char *unit = NULL;
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
        if (text_ends_with(part, ".service") || text_ends_with(part, ".scope"))
            unit = part;
    labels_add(set, (struct label){ .key = LABEL_UNIT, .value = unit });
    struct container_labels names = container_labels_of(path, container);
    labels_add(set, (struct label){ .key = LABEL_CONTAINER, .value = names.container });
    labels_add(set, (struct label){ .key = LABEL_POD, .value = names.pod });
    labels_add(set, (struct label){ .key = LABEL_NAMESPACE, .value = names.namespace });
}

bool labels_next(struct cursor *set, struct label *out)
{
    if (!cursor_left(set))
        return false;
    out->key = cursor_string(set);
    out->value = cursor_string(set);
    out->unit = cursor_u8(set) ? cursor_string(set) : NULL;
    return true;
}

const char *labels_find(struct cursor set, const char *key)
{
    for (struct label label; labels_next(&set, &label);)
        if (text_equal(label.key, key))
            return label.value;
    return NULL;
}
