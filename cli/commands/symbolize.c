/* pmflamegraph symbolize: names the frames of a stored profile from debug files found since. */
#include "common/command.h"
#include "common/helper_program.h"
#include "common/output_options.h"

#include "analysis/rename.h"
#include "base/text.h"
#include "import/input.h"

#include <inttypes.h>

enum {
    DEFAULT_WAIT_MS = 600000 /* nothing but the user waits here */
};

struct naming {
    struct profile *profile;
    struct buffer question, dirs;
    struct names *texts; /* places, and their names */
    struct map name_of_place;
};

static void naming_release(struct naming *naming)
{
    buffer_release(&naming->question);
    buffer_release(&naming->dirs);
    names_free(naming->texts);
    map_release(&naming->name_of_place);
}
DEFINE_AUTO_VALUE(naming_release, struct naming)

static name_id place_of(struct naming *naming, const char *build_id, uint64_t address)
{
    AUTO(free) char *place = xasprintf("%s+%" PRIx64, build_id, address);
    return names_intern_text(naming->texts, place);
}

static void take_answer(void *context, const struct message *message)
{
    struct naming *naming = context;
    if (message->type != MESSAGE_ORIGIN || !*message->origin.frame)
        return;
    map_set_number(&naming->name_of_place,
                   place_of(naming, message->origin.build_id, message->origin.address),
                   names_intern_text(naming->texts, message->origin.frame));
}

static bool is_build_id(const char *text)
{
    return *text && !text[strspn(text, "0123456789abcdef")];
}

/* Returns how many frames could have a name. */
static size_t ask_about_frames(struct naming *naming, const struct frame_table *frames)
{
    size_t count = 0, unsure = 0;
    ARRAY_EACH (frame, &frames->all) {
        if (!rename_is_possible(frame))
            continue;
        const struct module_file *module = &frame->function.module;
        count++;
        if (module->build_id && is_build_id(module->build_id))
            message_encode(
                &(struct message){ MESSAGE_ORIGIN, .origin = { "", module->path, module->build_id,
                                                               frame->address } },
                &naming->question);
        else
            unsure++;
    }
    if (unsure)
        command_say("%zu frames have no build id, so no file can be known to be theirs", unsure);
    return count;
}

static struct error *name_frames(struct naming *naming)
{
    struct profile *profile = naming->profile;
    const struct frame_table *frames = &profile_recording(profile)->frames;
    size_t unnamed = ask_about_frames(naming, frames), named = 0;
    if (!unnamed) {
        command_say("nothing to name: no frame has a build id and an address, which only the "
                    ".pb.gz form of a profile keeps");
        return NULL;
    }
    struct collector_arguments arguments = helper_arguments("");
    buffer_add_text(&naming->dirs, arguments.debug_dirs ?: COLLECTOR_DEBUG_DIRS);
    arguments.debug_dirs = buffer_text(&naming->dirs);
    arguments.debuginfod_wait_ms = arguments.debuginfod_wait_ms ?: DEFAULT_WAIT_MS;
    TRY(helper_ask("symbolize", &arguments, &naming->question, take_answer, naming));

    AUTO(free) const char **names = xcalloc(frames->all.count, sizeof(*names));
    ARRAY_EACH (frame, &frames->all) {
        if (!rename_is_possible(frame))
            continue;
        name_id name =
            map_number(&naming->name_of_place,
                       place_of(naming, frame->function.module.build_id ?: "", frame->address));
        names[frame - frames->all.items] = name ? names_text(naming->texts, name) : NULL;
        named += name != 0;
    }
    command_say("named %zu of %zu frames", named, unnamed);
    rename_frames(profile, names);
    return NULL;
}

static struct error *add_place(struct naming *naming, int option, const char *value)
{
    AUTO(free) char *path = realpath(value, NULL);
    if (!path)
        return error_errno("cannot find %s", value);
    if (option == 'f')
        message_encode(&(struct message){ MESSAGE_PLAN, .text = path }, &naming->question);
    else if (strchr(path, ':'))
        return error_new(ERROR_USAGE, "a debug directory's path cannot hold a colon: %s", path);
    else
        buffer_printf(&naming->dirs, "%s:", path);
    return NULL;
}

static struct error *symbolize(int argc, char **argv)
{
    static const struct option table[] = {
        { "debug-dir", required_argument, NULL, 'd' },
        { "file", required_argument, NULL, 'f' },
        OUTPUT_OPTIONS_OPTIONS,
        { 0 },
    };
    AUTO(output_options_release) struct output_options output_options = { 0 };
    AUTO(naming_release) struct naming naming = { .texts = names_new() };
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "d:f:" OUTPUT_OPTIONS_LETTERS, table,
                                                   &err)) != -1;)
        TRY(option == 'd' || option == 'f'
                ? add_place(&naming, option, optarg)
                : output_options_option(&output_options, option, optarg));
    TRY(err);
    if (argc - optind != 1)
        return error_new(ERROR_USAGE, "give one profile, as a .pb.gz file");
    TRY(output_options_check(&output_options));

    AUTO(input_release) struct input input = { 0 };
    TRY(input_read(argv + optind, 1, &(struct input_options){ 0 }, &input));
    naming.profile = input.profile;
    TRY(name_frames(&naming));
    return output_options_save_or_print(&output_options, input.profile);
}

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "name a stored profile's frames from debug files",
    .help = "Usage: pmflamegraph symbolize [OPTION...] PROFILE.pb.gz\n"
            "Names frames such as [redis-server+0x4f2a0] by their build ids, from the debug files\n"
            "of this machine or of $DEBUGINFOD_URLS. Without -o, prints folded stacks.\n"
            "\n"
            "  -d, --debug-dir DIR  look in DIR/.build-id too; may be repeated\n"
            "  -f, --file FILE      a debug file or unstripped program; may be "
            "repeated\n" OUTPUT_OPTIONS_HELP,
    .run = symbolize,
};
