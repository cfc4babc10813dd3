#include "client/session.h"
#include "commands/commands.h"
#include "output/jobs.h"

struct settings {
    const char *user;
    bool all;
};

static int ls(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *jobs;

    buf_printf(&path, "/v1/jobs?alive_since=1d&mine=%d&fold=%d&", !settings->all && !settings->user,
               !call->json);
    query_add(&path, "user", settings->user);
    if (session_open(call->arena, &session, err) < 0
        || session_read_pages(&session, buf_text(&path), 0, INT64_MAX, &jobs, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, jobs);
    return print_jobs(call->arena, jobs, WITH_REASON | (settings->all ? WITH_USER : 0),
                      "No jobs in the last day. `berth history` goes further back.", err);
}

static const struct flag flags[] = {
    { "--all", NULL, NULL, AT(all), "the whole lab's", "-a" },
    { "--user", "NAME", parse_name, AT(user), "that member's" },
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
