#include "analysis/diff.h"

#include "model/spelling.h"
#include "model/tree.h"

#include <ctype.h>
#include <math.h>

/* The length of the 0x1f that starts the text, or 0. */
static size_t hex_length(const char *text)
{
    size_t digits =
        text[0] == '0' && text[1] == 'x' ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;
    return digits ? digits + 2 : 0;
}

void diff_without_hex(struct buffer *out, const char *frame, size_t length)
{
    for (const char *c = frame; c < frame + length;) {
        size_t hex = hex_length(c);
        buffer_add(out, hex ? "0x..." : c, hex ? strlen("0x...") : 1);
        c += hex ? hex : 1;
    }
}

/* The length of the :12, +34 or +0x1f that starts the text and ends a word, or 0. */
static size_t position_length(const char *text)
{
    if (*text == '+' && hex_length(text + 1))
        return 1 + hex_length(text + 1);
    size_t digits = *text == ':' || *text == '+' ? strspn(text + 1, "0123456789") : 0;
    return digits && !isalpha((unsigned char)text[1 + digits]) ? 1 + digits : 0;
}

/* The length of the " <7f3a>" that `fold --addrs` writes, or 0. */
static size_t address_length(const char *text)
{
    size_t digits = text[0] == ' ' && text[1] == '<' ? strspn(text + 2, "0123456789abcdef") : 0;
    return digits && text[2 + digits] == '>' ? digits + 3 : 0;
}

void diff_function_name(struct buffer *out, const char *frame, size_t length)
{
    struct spelling parts = spelling_of(frame, length);
    const char *end =
        frame + (parts.mark == 'i' || parts.mark == 'j' ? parts.unmarked_length : length);
    const char *tid = strstr(frame, FRAME_THREAD_ID);
    end = tid ? tid : end;
    for (const char *c = frame; c < end;) {
        size_t skipped = c > frame ? position_length(c) + address_length(c) : 0;
        size_t step = skipped ? skipped : hex_length(c) ? hex_length(c) : 1;
        if (!skipped)
            diff_without_hex(out, c, step);
        c += step;
    }
}

struct respelling {
    struct names *into;
    const struct node *nodes;
    const struct names *names;
    diff_speller *spell;
    name_id *known;
    struct buffer text;
};

static name_id respell(void *context, node_id id, node_id parent)
{
    (void)parent;
    struct respelling *state = context;
    name_id name = state->nodes[id].name;
    if (state->known[name])
        return state->known[name];
    state->text.size = 0;
    if (state->spell)
        state->spell(&state->text, names_text(state->names, name),
                     names_length(state->names, name));
    else
        buffer_add(&state->text, names_text(state->names, name), names_length(state->names, name));
    return state->known[name] =
               names_intern(state->into, buffer_text(&state->text), state->text.size);
}

/* Adds `nodes`, whose frames are in `names`, as nodes_copy() does. */
static node_id *add_nodes(struct profile *into, const struct node *nodes, size_t count,
                          const struct names *names, diff_speller *spell)
{
    AUTO(free) name_id *known = xcalloc(names_count(names), sizeof(*known));
    struct respelling state = { into->names, nodes, names, spell, .known = known };
    recording_free(take(&into->recording));
    node_id *places =
        nodes_copy(&into->nodes, (struct node_copy){ nodes, count, respell, .context = &state });
    buffer_release(&state.text);
    return places;
}

void diff_respell(struct profile *profile, diff_speller *spell)
{
    size_t count = profile->nodes.count;
    AUTO(free) struct node *nodes = nodes_take(&profile->nodes);
    free(add_nodes(profile, nodes, count, profile->names, spell));
}

double *diff_align(struct profile *after, const struct profile *before)
{
    size_t count = before->nodes.count;
    AUTO(free) struct node *weightless = xreallocarray(NULL, count, sizeof(*weightless));
    for (node_id id = 0; id < count; id++)
        weightless[id] =
            (struct node){ before->nodes.items[id].parent, before->nodes.items[id].name, 0 };
    AUTO(free) node_id *places = add_nodes(after, weightless, count, before->names, NULL);
    double *weights = xcalloc(after->nodes.count, sizeof(*weights));
    for (node_id id = 1; id < count; id++)
        weights[places[id]] += before->nodes.items[id].weight;
    return weights;
}

bool *diff_find_noise(const struct profile *after, const double *before,
                      const struct noise_run runs[2], bool by_share, bool by_self)
{
    AUTO(free) double *earlier = by_self ? NULL : tree_totals(after, before);
    AUTO(free) double *later = by_self ? NULL : tree_totals(after, NULL);
    bool *is_noise = xcalloc(after->nodes.count, sizeof(*is_noise));
    double last_from = NAN, last_to = NAN;
    for (node_id id = 0; id < after->nodes.count; id++) {
        double from = by_self ? before[id] : earlier[id];
        double to = by_self ? after->nodes.items[id].weight : later[id];
        /* Most frames weigh what their callers do. */
        if (from == last_from && to == last_to) {
            is_noise[id] = is_noise[id - 1];
            continue;
        }
        last_from = from;
        last_to = to;
        double deviation = (by_share ? noise_of_shares : noise_of_weights)(runs, from, to);
        is_noise[id] = fabs(deviation) < NOISE_DEVIATIONS;
    }
    return is_noise;
}
