#include "support/invention.h"

#include "support/unit.h"

static unsigned seed;
static unsigned short state[3];

void invent_from(unsigned first)
{
    seed = first;
}

bool invent_next_seed(unsigned usually)
{
    const char *wanted = getenv("QA_SEEDS");
    bool more = seed++ < (wanted ? strtoul(wanted, NULL, 10) : usually);
    memcpy(state, (unsigned short[]){ 0x330e, seed, seed >> 16 }, sizeof(state));
    *unit_context = 0;
    if (more)
        snprintf(unit_context, sizeof(unit_context), "with seed %u: ", seed);
    return more;
}

unsigned invent_number(unsigned limit)
{
    return (nrand48(state) >> 4) % limit;
}

void invent_hostile_text(char *out, size_t size)
{
    static const char *const pieces[] = { "<",
                                          ">",
                                          "&",
                                          "&amp",
                                          "&#0",
                                          "\"",
                                          "'",
                                          "]]>",
                                          "<!--",
                                          "--",
                                          "-->",
                                          "-",
                                          "<?x",
                                          "</script>",
                                          "</svg>",
                                          "\\",
                                          "%s%n",
                                          "\x01",
                                          "\x1b[31m",
                                          "\x7f",
                                          "\t",
                                          " ",
                                          "\x80",
                                          "\xff",
                                          "\xc3",
                                          "\xc0\xbc",
                                          "\xed\xa0\x80",
                                          "\xef\xbf\xbe",
                                          "\xef\xbf\xbf",
                                          "\xf4\x90\x80\x80",
                                          "\xe2\x80\xa8",
                                          "é",
                                          "計算",
                                          "𠮷",
                                          "_[k]",
                                          "_[j]",
                                          "_[i]",
                                          "_[w]",
                                          " (a.java:3)",
                                          " (tid 7)",
                                          "::",
                                          "java/",
                                          ".js",
                                          "`",
                                          "+0x1f]",
                                          "[",
                                          "main",
                                          "#",
                                          "# ",
                                          "\xef\xbb\xbf",
                                          "7" };
    AUTO(buffer_release) struct buffer text = { 0 };
    for (unsigned left = 1 + invent_number(invent_number(8) ? 5 : 60); left--;)
        buffer_add_text(&text, pieces[invent_number(COUNT_OF(pieces))]);
    snprintf(out, size, "%s", buffer_text(&text));
}

struct invention invent_stacks(bool hostile)
{
    struct invention invention = { .count = 1 + invent_number(INVENTED_MAX_STACKS) };
    for (unsigned i = 0; i < INVENTED_NAMES; i++) {
        snprintf(invention.names[i], sizeof(invention.names[i]), "f%u", i);
        if (hostile)
            invent_hostile_text(invention.names[i], sizeof(invention.names[i]));
    }
    for (unsigned i = 0; i < invention.count; i++) {
        struct invented_stack *stack = &invention.stacks[i];
        stack->count = 1 + invent_number(invent_number(4) ? 5 : 60);
        stack->depth = 1 + invent_number(INVENTED_MAX_DEPTH);
        for (unsigned at = 0; at < stack->depth; at++)
            stack->frames[at] = invent_number(at + 3 < INVENTED_NAMES ? at + 3 : INVENTED_NAMES);
    }
    return invention;
}

void invention_add_stack(const struct invention *invention, const struct invented_stack *stack,
                         struct buffer *out)
{
    for (unsigned at = 0; at < stack->depth; at++)
        buffer_printf(out, "%s%s", at ? ";" : "", invention->names[stack->frames[at]]);
}

double invention_total(const struct invention *invention)
{
    double total = 0;
    for (unsigned i = 0; i < invention->count; i++)
        total += invention->stacks[i].count;
    return total;
}

struct profile *invention_profile(const struct invention *invention, double weight_per_count)
{
    struct profile *profile = profile_new();
    profile->info.weight_per_count = weight_per_count;
    for (unsigned i = 0; i < invention->count; i++) {
        AUTO(buffer_release) struct buffer text = { 0 };
        invention_add_stack(invention, &invention->stacks[i], &text);
        double weight = invention->stacks[i].count * weight_per_count;
        node_id leaf = profile_add_stack(profile, PROFILE_ROOT, text.data, text.size, weight);
        *ARRAY_PUSH(&profile->steps) = (struct step){ leaf, weight };
    }
    return profile;
}
