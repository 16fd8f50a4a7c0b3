#include "fleet/report.h"

#include "common/command.h"
#include "live/agent_jobs.h"

#include "analysis/merge.h"
#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_SUM_BYTES = 1 << 30,
    MAX_HOSTS_NOTES = 50,
    NAMES_IN_A_NOTE = 3,
};

/* Sentences, each with the hosts that it is true of: a thousand hosts mostly say the same. */
struct chorus {
    struct names *sentences;
    ARRAY(struct voices {
        struct buffer names;
        size_t count;
    })
    voices; /* by a sentence's number, less 1 */
};

static void chorus_release(struct chorus *chorus)
{
    names_free(chorus->sentences);
    ARRAY_EACH (voices, &chorus->voices)
        buffer_release(&voices->names);
    free(chorus->voices.items);
}
DEFINE_AUTO_VALUE(chorus_release, struct chorus)

static void chorus_add(struct chorus *chorus, const char *sentence, const char *name,
                       size_t max_names)
{
    if (!chorus->sentences)
        chorus->sentences = names_new();
    name_id id = names_intern_text(chorus->sentences, sentence);
    if (!id)
        return;
    if (id > chorus->voices.count)
        *ARRAY_PUSH(&chorus->voices) = (struct voices){ 0 };
    struct voices *voices = &chorus->voices.items[id - 1];
    if (voices->count < max_names)
        buffer_printf(&voices->names, "%s%s", voices->count ? ", " : "", name);
    voices->count++;
}

static const char *chorus_sentence(const struct chorus *chorus, const struct voices *voices)
{
    return names_text(chorus->sentences, voices - chorus->voices.items + 1);
}

static size_t chorus_count(const struct chorus *chorus, const char *sentence)
{
    name_id id =
        chorus->voices.count ? names_find(chorus->sentences, sentence, strlen(sentence)) : 0;
    return id ? chorus->voices.items[id - 1].count : 0;
}

static bool has_delivered(const struct member *member)
{
    return !member->error || member->pprof.size;
}

static size_t count_delivered(const struct fleet *fleet)
{
    size_t count = 0;
    ARRAY_EACH (member, &fleet->members)
        count += has_delivered(member);
    return count;
}

/* Into the notes of `profile`, or else to standard error. */
static void name_failures(const struct fleet *fleet, bool delivered, struct profile *profile)
{
    AUTO(chorus_release) struct chorus chorus = { 0 };
    ARRAY_EACH (member, &fleet->members)
        if (member->error && has_delivered(member) == delivered)
            chorus_add(&chorus, member->error->message, member->name, SIZE_MAX);
    ARRAY_EACH (voices, &chorus.voices) {
        AUTO(free)
        char *line = xasprintf("%s %s: %s", delivered ? "Only a part came from" : "Left out",
                               buffer_text(&voices->names), chorus_sentence(&chorus, voices));
        if (profile)
            profile_note(profile, line);
        else
            command_say("%s", line);
    }
}

static void print_advice(const struct fleet *fleet)
{
    AUTO(chorus_release) struct chorus chorus = { 0 };
    ARRAY_EACH (member, &fleet->members)
        if (member->error && member->error->advice)
            chorus_add(&chorus, member->error->advice, member->name, SIZE_MAX);
    ARRAY_EACH (voices, &chorus.voices) {
        command_say("for %s:", buffer_text(&voices->names));
        command_print_lines(stderr, chorus_sentence(&chorus, voices));
    }
}

static struct error *conclude(const struct fleet *fleet, struct profile *profile)
{
    name_failures(fleet, false, profile);
    name_failures(fleet, true, profile);
    print_advice(fleet);
    const struct error *first = NULL;
    bool alike = true;
    ARRAY_EACH (member, &fleet->members) {
        if (!member->error)
            continue;
        first = first ?: member->error;
        alike &= member->error->kind == first->kind;
        if (!member->excused)
            command_exit_status = EXIT_PARTIAL;
    }
    if (!first || count_delivered(fleet))
        return NULL;
    return error_new(alike ? first->kind : ERROR_FAILED, "nothing came from any of the %zu hosts",
                     fleet->members.count);
}

struct error *report_failures(const struct fleet *fleet)
{
    return conclude(fleet, NULL);
}

struct error *report_lines(struct fleet *fleet)
{
    ARRAY_EACH (member, &fleet->members) {
        AUTO(buffer_release) struct buffer lines = { 0 };
        for (char *rest = buffer_text(&member->text); rest && *rest;)
            buffer_printf(&lines, "%s: %s\n", member->name, strsep(&rest, "\n"));
        command_print_lines(stdout, buffer_text(&lines));
    }
    return conclude(fleet, NULL);
}

struct summing {
    struct profile *sum;
    struct chorus notes, hostnames;
    bool by_host, rates_differ;
};

static void summing_release(struct summing *summing)
{
    profile_free(summing->sum);
    chorus_release(&summing->notes);
    chorus_release(&summing->hostnames);
}
DEFINE_AUTO_VALUE(summing_release, struct summing)

/* By the host's own name, which its archives have too, unless another has the same. */
static const char *name_of(const struct summing *summing, const struct member *member)
{
    bool is_unique = member->hostname && chorus_count(&summing->hostnames, member->hostname) == 1;
    return is_unique ? member->hostname : member->name;
}

static struct error *add_member(struct summing *summing, const struct member *member)
{
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(remote_decode(&member->pprof, &profile));
    unsigned hz = summing->sum->info.hz;
    TRY(merge_profile(summing->sum, profile, summing->by_host ? name_of(summing, member) : NULL));
    summing->rates_differ |= hz && hz != profile->info.hz;
    ARRAY_EACH (note, &profile->notes)
        chorus_add(&summing->notes, *note, member->name, NAMES_IN_A_NOTE);
    return NULL;
}

static void note_chorus(struct profile *sum, struct chorus *notes)
{
    for (size_t i = 0; i < MIN(notes->voices.count, MAX_HOSTS_NOTES); i++) {
        struct voices *voices = &notes->voices.items[i];
        if (voices->count > NAMES_IN_A_NOTE)
            buffer_printf(&voices->names, " and %zu more", voices->count - NAMES_IN_A_NOTE);
        profile_notef(sum, "On %s: %s", buffer_text(&voices->names),
                      chorus_sentence(notes, voices));
    }
    if (notes->voices.count > MAX_HOSTS_NOTES)
        profile_notef(sum, "%zu more notes of single hosts are left out.",
                      notes->voices.count - MAX_HOSTS_NOTES);
}

static void describe_sum(struct summing *summing, const struct fleet *fleet)
{
    struct profile *sum = summing->sum;
    size_t delivered = count_delivered(fleet), all = fleet->members.count;
    free(sum->info.host);
    sum->info.host = delivered == all ? xasprintf("%zu host%s", all, all == 1 ? "" : "s")
                                      : xasprintf("%zu of %zu hosts", delivered, all);
    if (summing->rates_differ)
        profile_notef(sum, "The hosts sampled at different rates: counts are scaled to %u Hz.",
                      sum->info.hz);
    ARRAY_EACH (voices, &summing->hostnames.voices)
        if (voices->count > 1)
            profile_notef(sum,
                          "%zu hosts call themselves %s, among them %s: if they are one, it is "
                          "counted that often.",
                          voices->count, chorus_sentence(&summing->hostnames, voices),
                          buffer_text(&voices->names));
    note_chorus(sum, &summing->notes);
}

struct error *report_sum(struct fleet *fleet, bool by_host, const struct filter *filter,
                         struct profile **sum)
{
    AUTO(summing_release)
    struct summing summing = { merge_begin(filter_detail(filter), MAX_SUM_BYTES),
                               .by_host = by_host };
    ARRAY_EACH (member, &fleet->members)
        if (member->hostname)
            chorus_add(&summing.hostnames, member->hostname, member->name, NAMES_IN_A_NOTE);
    ARRAY_EACH (member, &fleet->members) {
        struct error *err = member->pprof.size ? add_member(&summing, member) : NULL;
        if (!err)
            continue;
        error_free(member->error);
        member->error = err;
        member->pprof.size = 0;
    }
    TRY(conclude(fleet, count_delivered(fleet) ? summing.sum : NULL));
    merge_end(summing.sum);
    describe_sum(&summing, fleet);
    *sum = take(&summing.sum);
    return NULL;
}
