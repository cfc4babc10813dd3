#include "scheduler/command.h"

#include <grp.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

#define MOST_GROUPS 1024
#define GROUP_SPACE MIB /* for the names of one group's members */
#define LONGEST_ERROR_TEXT (LIMIT_REASON * 9 / 10)

struct texts scheduler_groups(struct arena *arena)
{
    gid_t ids[MOST_GROUPS] = { getgid() };
    const char *account = process_account(arena);
    int count = account ? MOST_GROUPS : 1;
    char *space = arena_alloc(arena, GROUP_SPACE);
    struct texts names = { 0 };

    if (account)
        getgrouplist(account, getgid(), ids, &count);
    for (int i = 0; i < MIN(count, MOST_GROUPS); i++) {
        struct group entry, *found = NULL;

        getgrgid_r(ids[i], &entry, space, GROUP_SPACE, &found);
        LIST_ADD(arena, names, text_copy(arena, found ? found->gr_name : "?"));
    }
    return names;
}

struct texts scheduler_environment(struct arena *arena, const struct profile *profile)
{
    struct texts inherited =
        TEXTS("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG", "TZ", "LD_LIBRARY_PATH",
              "KRB5CCNAME", "SLURM_CONF", "SLURM_CONF_SERVER", PBS_VARIABLES);
    struct texts environment = { 0 }, set = { 0 };

    FOR_EACH (variable, profile->scheduler_env)
        LIST_ADD(arena, set, text_until(arena, *variable, "="));
    texts_add_all(arena, &environment, profile->scheduler_env);
    FOR_EACH (name, inherited)
        if (!texts_have(set, *name))
            texts_add_all(arena, &environment, process_variables(arena, TEXTS(*name)));
    return environment;
}

const struct profile *profile_for_queries(struct arena *arena, const struct profile *profile)
{
    struct profile *copy = arena_copy(arena, profile, sizeof *profile);

    copy->scheduler_env = (struct texts){ 0 };
    FOR_EACH (variable, profile->scheduler_env)
        if (!text_after(*variable, "TZ=") && !text_after(*variable, "SLURM_TIME_FORMAT="))
            LIST_ADD(arena, copy->scheduler_env, *variable);
    LIST_ADD(arena, copy->scheduler_env, "TZ=UTC0");
    LIST_ADD(arena, copy->scheduler_env, "SLURM_BITSTR_LEN=0");
    return copy;
}

/* The lines of ERRORS without blank lines, lines of dashes or stars, and repeats. LABEL, such as
 * "sbatch: error: ", is kept only on the first line that has it. */
static struct texts informative_lines(struct arena *arena, const char *errors, const char *label)
{
    struct texts lines = text_words(arena, errors, "\r\n"), kept = { 0 };
    bool is_named = false;

    FOR_EACH (line, lines) {
        const char *bare = text_or(text_after(*line, label), *line);

        if (!strpbrk(bare, LETTERS DIGITS))
            continue;
        texts_add_once(arena, &kept, text_trim(arena, is_named ? bare : *line));
        is_named |= bare != *line;
    }
    return kept;
}

/* A site's banner comes first, the scheduler's own error last, and a plugin's reason anywhere
 * between. So a text that is too long loses the banner first, and then the end of the reason. */
const char *scheduler_error_text(struct arena *arena, const char *command,
                                 const struct process_result *result)
{
    const char *label = text_format(arena, "%s: error: ", command), *errors = result->errors;

    if (strlen(errors) > LONGEST_ERROR_TEXT)
        errors = text_or(strstr(errors, label), errors + strlen(errors) - LONGEST_ERROR_TEXT);
    struct texts lines = informative_lines(arena, text_format(arena, "%.20000s", errors), label);

    if (lines.count == 0)
        return text_format(arena, "%s failed with exit status %d", command, result->status);
    const char *all = utf8_printable(arena, texts_join(arena, lines, "; "));

    if (strlen(all) <= LONGEST_ERROR_TEXT)
        return all;
    return text_format(
        arena, "%s ... %s", utf8_cut(arena, all, LONGEST_ERROR_TEXT * 3 / 4),
        utf8_cut(arena, utf8_printable(arena, *LIST_LAST(lines)), LONGEST_ERROR_TEXT / 5));
}

static _Thread_local int64_t commands_run;

int64_t scheduler_commands_run(void)
{
    return commands_run;
}

int scheduler_stream(struct arena *arena, const struct profile *profile, struct texts argv,
                     struct line_reader reader, struct process_result *result, struct error *err)
{
    struct process process = { argv, scheduler_environment(arena, profile), .folder = "/",
                               .reader = reader };

    LIST_ADD(arena, process.environment, "LC_ALL=C");
    commands_run++;
    return process_run(arena, &process, SCHEDULER_TIMEOUT_MS, result, err);
}

int scheduler_run(struct arena *arena, const struct profile *profile, struct texts argv,
                  struct process_result *result, struct error *err)
{
    return scheduler_stream(arena, profile, argv, (struct line_reader){ 0 }, result, err);
}

static int ask(struct arena *arena, const struct profile *profile, struct texts argv,
               struct line_reader reader, const char **out, struct error *err)
{
    struct process_result result;

    if (scheduler_stream(arena, profile, argv, reader, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return fail(err, ERROR_UNAVAILABLE, "%s",
                    scheduler_error_text(arena, argv.items[0], &result));
    *out = result.out;
    return 0;
}

int scheduler_ask(struct arena *arena, const struct profile *profile, struct texts argv,
                  const char **out, struct error *err)
{
    return ask(arena, profile, argv, (struct line_reader){ 0 }, out, err);
}

int scheduler_ask_lines(struct arena *arena, const struct profile *profile, struct texts argv,
                        struct line_reader reader, struct error *err)
{
    const char *nothing;

    return ask(arena, profile, argv, reader, &nothing, err);
}

struct texts scheduler_variables(struct arena *arena, const struct scheduler *scheduler)
{
    struct texts names = { 0 };

    for (const char *const *name = scheduler->server_variables; name && *name; name++)
        LIST_ADD(arena, names, *name);
    return process_variables(arena, names);
}
