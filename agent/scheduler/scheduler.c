#include "scheduler/scheduler.h"

#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/base/rule.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"

#define MOST_GROUPS 1024
#define GROUP_SPACE MIB /* for the names of one group's members */
#define LONGEST_COMPLAINT (LIMIT_REASON * 9 / 10)

/* In the order in which they are looked for. */
static const struct scheduler *const schedulers[] = { &slurm_scheduler, &torque_scheduler,
                                                      &pbspro_scheduler, &local_scheduler };

int scheduler_named(struct arena *arena, const char *name, const struct scheduler **scheduler,
                    struct error *err)
{
    struct texts names = { 0 };

    for (size_t i = 0; i < COUNT(schedulers); i++) {
        *scheduler = schedulers[i];
        if (text_equal(schedulers[i]->name, name))
            return 0;
        LIST_ADD(arena, names, schedulers[i]->name);
    }
    return fail(err, ERROR_INVALID,
                "'%.80s' is not one of the schedulers that this version knows: %s", name,
                texts_join(arena, names, ", "));
}

struct candidates {
    LIST_OF(struct agent);
};

/* Adds the schedulers whose telltale the PATH finds in this folder. */
static void add_candidates(struct arena *arena, const char *folder, struct candidates *candidates)
{
    for (size_t i = 0; i < COUNT(schedulers); i++) {
        const struct scheduler *scheduler = schedulers[i];
        const struct agent agent = { .scheduler = scheduler };

        if (scheduler->probe_program
            && text_equal(file_find_program(arena, scheduler->probe_program),
                          path_join(arena, folder, scheduler->probe_program))
            && (!scheduler->recognise || scheduler->recognise(arena, &agent)))
            LIST_ADD(arena, *candidates, agent);
    }
}

/* A site that has changed its scheduler often keeps the commands of the old one. */
const struct scheduler *scheduler_detect(struct arena *arena)
{
    struct texts path = text_words(arena, text_or(getenv("PATH"), "/usr/bin:/bin"), ":");
    struct texts folders = { 0 };
    struct candidates candidates = { 0 };
    struct error ignored;

    FOR_EACH (folder, path)
        texts_add_once(arena, &folders, *folder);
    FOR_EACH (folder, folders)
        add_candidates(arena, *folder, &candidates);
    FOR_EACH (agent, candidates)
        if (candidates.count > 1 && agent->scheduler->discover(arena, agent, &ignored) >= 0)
            return agent->scheduler;
    return candidates.count > 0 ? candidates.items[0].scheduler : &local_scheduler;
}

struct texts scheduler_variables(struct arena *arena, const struct scheduler *scheduler)
{
    if (scheduler == &slurm_scheduler)
        return process_variables(arena, TEXTS("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS"));
    return scheduler->probe_program ? process_variables(arena, TEXTS(PBS_VARIABLES))
                                    : (struct texts){ 0 };
}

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

const struct profile *profile_in_utc(struct arena *arena, const struct profile *profile)
{
    struct profile *copy = arena_copy(arena, profile, sizeof *profile);

    copy->scheduler_env = (struct texts){ 0 };
    FOR_EACH (variable, profile->scheduler_env)
        if (!text_after(*variable, "TZ=") && !text_after(*variable, "SLURM_TIME_FORMAT="))
            LIST_ADD(arena, copy->scheduler_env, *variable);
    LIST_ADD(arena, copy->scheduler_env, "TZ=UTC0");
    return copy;
}

/* Without frames and empty lines, and with the command's name only once. */
static struct texts telling_lines(struct arena *arena, const char *errors, const char *label)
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

/* A site's banner comes first and the verdict last, and a plugin's reason stands anywhere between.
 * So of too long a text, the banner goes first, and then the end of the reason. */
const char *scheduler_complaint(struct arena *arena, const char *command,
                                const struct process_result *result)
{
    const char *label = text_format(arena, "%s: error: ", command), *errors = result->errors;

    if (strlen(errors) > LONGEST_COMPLAINT)
        errors = text_or(strstr(errors, label), errors + strlen(errors) - LONGEST_COMPLAINT);
    struct texts lines = telling_lines(arena, text_format(arena, "%.20000s", errors), label);

    if (lines.count == 0)
        return text_format(arena, "%s failed with exit status %d", command, result->status);
    const char *all = utf8_printable(arena, texts_join(arena, lines, "; "));

    if (strlen(all) <= LONGEST_COMPLAINT)
        return all;
    return text_format(
        arena, "%s ... %s", utf8_cut(arena, all, LONGEST_COMPLAINT * 3 / 4),
        utf8_cut(arena, utf8_printable(arena, *LIST_LAST(lines)), LONGEST_COMPLAINT / 5));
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
                    scheduler_complaint(arena, argv.items[0], &result));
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

bool scheduler_job_has_ended(const struct scheduler_job *listed)
{
    return listed->state >= LISTED_EXITED;
}

/* PBS may spell the server after a job's number in several ways. */
static bool is_same_job(const char *id, const char *other)
{
    size_t length = strcspn(id, ".");

    return length == strcspn(other, ".") && strncmp(id, other, length) == 0;
}

const struct scheduler_job *listing_find(const struct listing *listing, const char *attempt_id,
                                         const char *id)
{
    const struct scheduler_job *found = NULL;

    FOR_EACH (listed, listing->jobs) {
        if (!text_equal(listed->attempt_id, attempt_id)
            || RULE("duplicate-is-not-the-run", id && !is_same_job(listed->id, id)))
            continue;
        if (!found || scheduler_job_has_ended(found))
            found = listed;
    }
    return found;
}
