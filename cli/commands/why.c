#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/diagnosis.h"
#include "output/terminal.h"

#define INDENT 12

/* Chooses the task that explains a group: the first that has not started; or else the first that
 * failed with advice; or else the last. */
static int choose_task(struct session *session, struct reference *id, struct error *err)
{
    struct job_views tasks;
    bool has_cause = false;

    if (group_tasks(session, id->group, NULL, &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        if (!has_cause || task->state < JOB_RUNNING)
            *id = (struct reference){ task->id };
        if (task->state < JOB_RUNNING)
            break;
        has_cause |= task->advice != NULL;
    }
    return 0;
}

static void print_wait(struct arena *arena, const struct wait_view *wait)
{
    static const char *const leads[] = { "  has room", "  busy", "  not now", "  cannot" };
    const char *where =
        wait->offer ? text_format(arena, "%s/%s", wait->cluster, wait->offer) : wait->cluster;

    print_hanging(arena, wait->queued ? "  queued" : leads[wait->availability], INDENT,
                  text_format(arena, "%s: %s", where, wait->reason));
    if (wait->scheduler_reason)
        print_hanging(arena, "", INDENT,
                      text_format(arena, "the scheduler says%s%s: %s",
                                  wait->scheduler_id ? " of " : "", text_or(wait->scheduler_id, ""),
                                  wait->scheduler_reason));
}

/* For a job that has ended, prints why it failed. */
static int print_cause(struct session *session, int64_t id, struct error *err)
{
    struct job_view job;

    if (job_fetch(session, id, "", &job, NULL, err) < 0)
        return -1;
    if (job.advice) {
        putchar('\n');
        print_diagnosis(session->arena, &job);
    }
    return 0;
}

static int why(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct session session;
    struct reference id;
    struct why_view view;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(arena, &session, err) < 0
        || (id.group && choose_task(&session, &id, err) < 0))
        return -1;
    struct call get = { .path = reference_path(arena, id, "/why"),
                        .schema = &why_view_schema,
                        .record = &view };

    if (session_call(&session, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, get.answer_json);
    print_hanging(arena, "", 0,
                  text_format(arena, "Job %s: %s", format_integer(arena, id.job), view.summary));
    if (view.clusters.count > 0)
        putchar('\n');
    FOR_EACH (wait, view.clusters)
        print_wait(arena, wait);
    if (view.advice.count > 0)
        printf("\nTo start sooner (cancel it, and `berth rerun` with the change):\n");
    FOR_EACH (advice, view.advice)
        print_hanging(arena, "", 2, *advice);
    return view.clusters.count > 0 ? 0 : print_cause(&session, id.job, err);
}

const struct command why_command = {
    .name = "why",
    .arguments = "ID",
    .summary = "Say why a job waits or failed, and what would help",
    .example = "berth why 12",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .everyday = true,
    .run = why,
};
