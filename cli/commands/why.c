#include <inttypes.h>

#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/diagnosis.h"
#include "output/terminal.h"

#define INDENT 12
#define LOG_LINES 5
#define LONGEST_LOG_END 1000

/* How much a task has to explain: most if it has not started, and then if it went wrong. */
static int weight_of(const struct job_view *task)
{
    if (task->state < JOB_RUNNING)
        return 5;
    if (task->advice)
        return 4;
    if (task->state == JOB_SUCCEEDED)
        return 0;
    return task->state == JOB_CANCELLED ? 1 : task->state == JOB_RUNNING ? 2 : 3;
}

/* Replaces the ID of a group with that of the first task that has most to explain. */
static int choose_task(struct session *session, struct reference *id, struct error *err)
{
    struct job_views tasks;
    int most = -1;

    if (group_tasks(session, id->group, NULL, &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        if (weight_of(task) > most)
            *id = (struct reference){ task->id };
        most = MAX(most, weight_of(task));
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

/* A log that cannot be read, such as a colleague's private one, is passed over. So is one that ends
 * in a progress bar's redraws or other very long lines. */
static void print_log_end(struct session *session, int64_t id)
{
    struct arena *arena = session->arena;
    struct error ignored;
    int64_t offset;

    if (job_log_tail(session, id, LOG_LINES, &offset, &ignored) < 0)
        return;
    struct call get = { .path = text_format(arena, "/v1/jobs/%" PRId64 "/log?offset=%" PRId64, id,
                                            offset) };

    if (session_call(session, &get, &ignored) < 0 || get.answer.size == 0)
        return;
    if (get.answer.size > LONGEST_LOG_END) {
        print_sentence(arena, "Its log may say more: berth logs %" PRId64, id);
        return;
    }
    struct texts lines =
        text_words(arena, arena_copy(arena, get.answer.data, get.answer.size), "\r\n");

    printf("\nIts log ends with:\n");
    FOR_EACH (line, lines)
        print_hanging(arena, "", 2, *line);
}

/* For a job that failed, prints the cause that Berth found, or else the end of the log. */
static int print_cause(struct session *session, int64_t id, struct error *err)
{
    struct job_view job;

    if (job_fetch(session, id, "", &job, NULL, err) < 0)
        return -1;
    if (job.advice) {
        putchar('\n');
        print_diagnosis(session->arena, &job);
    } else if (job.state == JOB_FAILED && job.started_at) {
        print_log_end(session, id);
    }
    return 0;
}

static int print_why(struct session *session, int64_t id, const struct why_view *view,
                     struct error *err)
{
    struct arena *arena = session->arena;

    print_sentence(arena, "%s", view->summary);
    if (view->clusters.count == 0)
        return print_cause(session, id, err);
    putchar('\n');
    FOR_EACH (wait, view->clusters)
        print_wait(arena, wait);
    if (view->advice.count > 0)
        printf("\nTo start sooner (cancel it, and `berth rerun` with the change):\n");
    FOR_EACH (advice, view->advice)
        print_hanging(arena, "", 2, *advice);
    return 0;
}

static int why(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct group_view group = { 0 };
    struct session session;
    struct reference id;
    struct why_view view;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(arena, &session, err) < 0
        || (id.group
            && (group_fetch(&session, id.group, "", &group, NULL, err) < 0
                || choose_task(&session, &id, err) < 0)))
        return -1;
    struct call get = { .path = reference_path(arena, id, "/why"),
                        .schema = &why_view_schema,
                        .record = &view };

    if (session_call(&session, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, get.answer_json);
    if (group.id)
        print_sentence(arena, "%s.", group_sentence(arena, &group));
    return group.id && group.state == JOB_SUCCEEDED ? 0 : print_why(&session, id.job, &view, err);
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
