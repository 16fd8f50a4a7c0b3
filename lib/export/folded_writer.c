/* Folded text: a line for each stack that has weight, sorted bytewise by stack. A difference has
 * two counts, before and after. */
#include "base/spell.h"
#include "base/spill.h"
#include "base/text.h"
#include "export/output.h"
#include "lines/source.h"
#include "model/tree.h"

#include <math.h>
#include <sys/param.h>

/* A node's own line and the lines below it are sorted apart, since `a.b` is between `a` and `a;b`.
 */
struct pending {
    const char *name;
    size_t length, prefix_length;
    node_id id;
    bool below;
};

struct walk {
    const struct profile *profile;
    const struct render_difference *difference;
    struct tree tree;
    ARRAY(struct pending) stack;
};

static int byte_at(const struct pending *entry, size_t at)
{
    return at < entry->length ? (uint8_t)entry->name[at] : entry->below ? ';' : -1;
}

static int compare_descending(const void *left, const void *right)
{
    const struct pending *a = right, *b = left;
    size_t common = MIN(a->length, b->length);
    int order = memcmp(a->name, b->name, common);
    return order ? order : byte_at(a, common) - byte_at(b, common);
}

static void push_children(struct walk *walk, node_id parent, size_t prefix_length)
{
    const struct names *names = walk->profile->names;
    const struct tree_links *links = walk->tree.links;
    size_t first = walk->stack.count;
    for (node_id id = links[parent].first_child; id; id = links[id].next_sibling) {
        const struct node *node = &walk->tree.nodes[id];
        struct pending entry = { names_text(names, node->name), names_length(names, node->name),
                                 prefix_length, id, true };
        if (links[id].first_child)
            *ARRAY_PUSH(&walk->stack) = entry;
        entry.below = false;
        if (node->weight != 0 || (walk->difference && walk->difference->before[id] != 0))
            *ARRAY_PUSH(&walk->stack) = entry;
    }
    if (walk->stack.count > first + 1)
        qsort(walk->stack.items + first, walk->stack.count - first, sizeof(struct pending),
              compare_descending);
}

/* A process may call itself "# a", or by blanks alone. Its lines must not pass for comments. */
static bool would_be_skipped(struct buffer *stack)
{
    const char *text = buffer_text(stack);
    text = skip_blanks(
        text + (text_starts_with(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0));
    return !*text || (*text == '#' && (line_is_comment(field_of(text)) || !strchr(text, ';')));
}

static struct error *write_folded(const struct profile *profile,
                                  const struct render_options *options, FILE *file)
{
    struct walk walk = { .profile = profile,
                         .difference = options->difference,
                         .tree = tree_of(profile, TREE_AS_ADDED) };
    AUTO(buffer_release) struct buffer out = { 0 }, path = { 0 };
    push_children(&walk, PROFILE_ROOT, 0);
    for (bool is_first = true; walk.stack.count;) {
        struct pending entry = walk.stack.items[--walk.stack.count];
        path.size = entry.prefix_length;
        buffer_add(&path, entry.name, entry.length);
        buffer_add_char(&path, entry.below ? ';' : ' ');
        if (entry.below) {
            push_children(&walk, entry.id, path.size);
            continue;
        }
        if (is_first && source_would_decode(path.data, path.size))
            buffer_add_char(&out, '\n');
        is_first = false;
        if (would_be_skipped(&path))
            buffer_add_char(&out, '_');
        buffer_add(&out, path.data, path.size);
        if (walk.difference) {
            double before = walk.difference->before[entry.id] / profile->info.weight_per_count;
            spell_number(&out, walk.difference->whole_counts ? floor(before) : before);
            buffer_add_char(&out, ' ');
        }
        spell_number(&out, walk.tree.nodes[entry.id].weight / profile->info.weight_per_count);
        buffer_add_char(&out, '\n');
        spill_if_full(&out, file);
    }
    spill(&out, file);
    free(walk.stack.items);
    tree_release(&walk.tree);
    return NULL;
}

const struct output_format output_folded = { "folded", ".folded", "text/plain", write_folded };
