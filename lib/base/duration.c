#include "base/duration.h"

#include "base/clock.h"
#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define MAX_NS (36525.0 * NS_PER_DAY)

enum {
    MAX_NAMES = 5,
    SECONDS_ROW = 3,
};

static const struct unit {
    uint64_t ns;
    const char *names[MAX_NAMES];
} units[] = {
    { NS_PER_DAY, { "d", "day", "days" } },
    { NS_PER_HOUR, { "h", "hr", "hrs", "hour", "hours" } },
    { NS_PER_MINUTE, { "m", "min", "mins", "minute", "minutes" } },
    [SECONDS_ROW] = { NS_PER_SECOND, { "s", "sec", "secs", "second", "seconds" } },
    { NS_PER_MS, { "ms", "msec" } },
    { NS_PER_US, { "us", "usec" } },
    { 1, { "ns", "nsec" } },
};

/* 0 if there is no such unit. */
static uint64_t unit_named(const char *name, size_t length)
{
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++)
        for (size_t i = 0; i < MAX_NAMES && unit->names[i]; i++)
            if (strlen(unit->names[i]) == length && strncasecmp(unit->names[i], name, length) == 0)
                return unit->ns;
    return 0;
}

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

bool duration_parse(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
    double sum = 0;
    text = after_blanks(text);
    do {
        char *end;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return false;
        const char *name = after_blanks(end);
        size_t length = 0;
        while (isalpha((unsigned char)name[length]))
            length++;
        text = after_blanks(name + length);
        uint64_t unit_ns = length ? unit_named(name, length) : bare_unit_ns;
        if (length ? !unit_ns : *text || (!unit_ns && number > 0))
            return false;
        sum += number * unit_ns;
    } while (*text);
    if (sum > MAX_NS)
        return false;
    *ns = llround(sum);
    return true;
}

void duration_spell_exact(struct buffer *out, uint64_t ns)
{
    const struct unit *unit = &units[SECONDS_ROW];
    while (ns % unit->ns)
        unit++;
    buffer_printf(out, "%" PRIu64 "%s", ns / unit->ns, unit->names[0]);
}
