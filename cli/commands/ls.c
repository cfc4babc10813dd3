#include <stdio.h>

#include "berth/base/clock.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/jobs.h"
#include "output/terminal.h"

#define WATCH_MS (2 * SECOND_MS)
#define CLEAR_SCREEN "\033[H\033[J"

struct settings {
    const char *user;
    struct texts states;
    bool all, watch;
};

static int print_list(struct arena *arena, const struct invocation *call, json_t *jobs,
                      struct error *err)
{
    const struct settings *settings = call->settings;

    if (call->json)
        return print_json(arena, jobs);
    return print_jobs(arena, jobs, WITH_REASON | (settings->all ? WITH_USER : 0),
                      settings->states.count > 0
                          ? "No such jobs in the last day. `berth history` goes further back."
                          : "No jobs in the last day. `berth history` goes further back.",
                      err);
}

/* A terminal is redrawn each time. A pipe or a file gets the list again only when it has
 * changed. */
static int watch(const struct invocation *call, struct session *session, const char *path,
                 struct error *err)
{
    bool redraws = is_terminal(stdout) && !call->json;
    json_t *last = NULL, *jobs;
    int result = 0;

    for (; result == 0; clock_sleep(result == 0 ? WATCH_MS : 0)) {
        struct arena scratch = { 0 };
        struct session round = *session;

        round.arena = &scratch;
        result = session_read_pages(&round, path, 0, INT64_MAX, &jobs, err);
        if (result == 0 && (redraws || !json_equal(jobs, last))) {
            fputs(redraws ? CLEAR_SCREEN : last && !call->json ? "\n" : "", stdout);
            fflush(stdout);
            result = print_list(&scratch, call, jobs, err);
            json_decref(last);
            last = json_incref(jobs);
        }
        if (result == 0 && fflush(stdout) == EOF)
            result = fail_errno(err, "cannot write the output");
        if (result < 0 && last && err->kind == ERROR_UNAVAILABLE) /* the server may be restarting */
            result = 0;
        arena_free(&scratch);
    }
    json_decref(last);
    return result;
}

static int ls(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *jobs;

    buf_printf(&path, "/v1/jobs?alive_since=1d&mine=%d&fold=%d&", !settings->all && !settings->user,
               !call->json);
    query_add(&path, "user", settings->user);
    query_add(&path, "state",
              settings->states.count > 0 ? texts_join(call->arena, settings->states, ",") : NULL);
    if (session_open(call->arena, &session, err) < 0)
        return -1;
    if (settings->watch)
        return watch(call, &session, buf_text(&path), err);
    if (session_read_pages(&session, buf_text(&path), 0, INT64_MAX, &jobs, err) < 0)
        return -1;
    return print_list(call->arena, call, jobs, err);
}

static const struct flag flags[] = {
    { "--all", NULL, NULL, AT(all), "the whole lab's", "-a" },
    { "--user", "NAME", parse_name, AT(user), "that member's" },
    { "--state", "STATE[,STATE]", parse_job_states, AT(states),
      "only those in one of these states" },
    { "--watch", NULL, NULL, AT(watch), "keep the list up to date, until Ctrl-C", "-w" },
    { 0 },
};

const struct command ls_command = {
    .name = "ls",
    .summary = "List your unfinished jobs, and those of the last day",
    .details = "A group is one line, and `berth show` lists its tasks. --json has every task.",
    .example = "berth ls --all",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = ls,
};
