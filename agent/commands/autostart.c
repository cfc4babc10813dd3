/* `berth-agent autostart`: has systemd, cron or the scheduler keep the agent running. */
#include <stdio.h>
#include <string.h>

#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/registry.h"
#include "commands/commands.h"
#include "daemon/autostart.h"
#include "daemon/programs.h"
#include "daemon/saved_env.h"
#include "profile/load.h"
#include "scheduler/scheduler.h"

struct settings {
    const char *dir;
    bool remove, print;
    struct autostart autostart;
};

static int parse_method(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const struct autostart_method *const methods[] = { &systemd_autostart, &cron_autostart,
                                                              &job_autostart };

    for (size_t i = 0; i < COUNT(methods); i++) {
        *(const struct autostart_method **)out = methods[i];
        if (text_equal(methods[i]->name, text_lower(arena, text)))
            return 0;
    }
    return fail(err, ERROR_INVALID, "'%.80s' is not systemd, cron or job", text);
}

/* These characters have a meaning in systemd units, crontabs and batch directives, and not all of
 * those can escape them. */
static int check_path(const char *path, struct error *err)
{
    if (strpbrk(path, "%\\\"$") || !utf8_is_plain(path))
        return fail(err, ERROR_INVALID, "move %s to a path without %%, \\, \" or $", path);
    return 0;
}

static int remove_autostart(struct arena *arena, const struct autostart_method *method,
                            const struct autostart *autostart, struct error *err)
{
    int found = method->remove(arena, autostart, err);

    if (found > 0)
        log_line("Removed %s.", autostart->name);
    else if (found == 0)
        log_line("There was nothing to remove.");
    return MIN(found, 0);
}

/* An agent that was started by hand is left running until add() has succeeded. */
static int add_autostart(struct invocation *call, const struct autostart_method *method,
                         const struct autostart *autostart, const char *text, struct error *err)
{
    struct arena *arena = call->arena;
    const struct agent *agent = autostart->agent;

    saved_env_restore_proxy(arena, agent);
    saved_env_save(arena, agent);
    if (method->add(arena, autostart, text, err) < 0)
        return fail_within(err, "cannot set up %s here", method->name);
    if (method->begin && method->begin(arena, autostart, err) < 0)
        return -1;
    log_line("Set up as %s. `%s` undoes that.", autostart->name,
             command_hint(call, text_format(arena, "autostart %s --remove", method->name)));
    return 0;
}

static int run_autostart(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct autostart autostart = settings->autostart;
    struct arena *arena = call->arena;
    const struct autostart_method *method;
    struct agent agent;
    const char *text;

    if (command_arg(call, 0, parse_method, &method, err) < 0)
        return -1;
    if (settings->remove && settings->print)
        return fail(err, ERROR_USAGE, "give only one of --print and --remove");
    if (method != &job_autostart
        && (autostart.partition || autostart.time_s || autostart.options.count > 0))
        return fail(err, ERROR_USAGE, "--partition, --time and --option are for a job");
    if (agent_load(arena, settings->dir, &agent, err) < 0)
        return -1;
    autostart.agent = &agent;
    autostart.name = text_format(arena, BATCH_NAME_PREFIX "%s", registry_name(arena, agent.dir));
    autostart.program = programs_lasting_path(arena, &agent);
    if (settings->remove)
        return remove_autostart(arena, method, &autostart, err);
    if (check_path(agent.dir, err) < 0 || check_path(autostart.program, err) < 0
        || method->render(arena, &autostart, &text, err) < 0)
        return -1;
    if (!settings->print)
        return add_autostart(call, method, &autostart, text, err);
    fputs(text, stdout);
    return 0;
}

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
    DIR_FLAG,
    { "--remove", NULL, NULL, AT(remove), "undo it" },
    { "--print", NULL, NULL, AT(print), "show the unit, line or script, and change nothing" },
    { "--partition", "NAME", parse_text, AT(autostart.partition),
      "or queue, for the job (of an offer without GPUs, with network if any has)" },
    { "--time", "TIME", parse_time_limit, AT(autostart.time_s),
      "of each job (a day, or the most that the offer allows)" },
    { "--option", "OPTION", parse_texts, AT(autostart.options),
      "for the scheduler, as in --option=--account=abc; may be repeated" },
    { 0 },
};

const struct command autostart_command = {
    .name = "autostart",
    .arguments = "systemd|cron|job",
    .summary = "Have systemd, cron or the scheduler keep the agent running",
    .details = "Run it from a login shell: the agent keeps that PATH and proxy. A job takes one\n"
               "core, and its node must reach the server and be allowed to submit jobs.",
    .example = "berth-agent autostart job --partition compil",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run_autostart,
};
