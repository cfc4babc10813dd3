/* `berth shell`. An interactive job is placed and staged like any other, but the agent does not
 * submit it. Instead the user's own ssh runs the `enter` script, which the agent has left in the
 * attempt's folder, and which calls the scheduler. */
#include <inttypes.h>
#include <signal.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "client/follow.h"
#include "client/ssh.h"
#include "commands/commands.h"
#include "submit/dry_run.h"
#include "submit/send.h"
#include "submit/workdir.h"

#define LOOK_MS 100
#define LAST_PORT 65535
#define REPORT_MS 5000 /* for the agent to report how the job ended */
#define NODE_MS 20000  /* for the agent to name a job's node, which can lag its start */

struct settings {
    struct job_settings job; /* first, so that the offsets in job_flags apply */
    int64_t attach, port;
    const char *ssh;
    bool print;
};

struct visit {
    struct arena *arena;
    const struct settings *settings;
    struct session session;
    int64_t id;
    struct shell_access door;
    struct way way;
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    interrupted = number;
}

/* This process must outlive the shell, so that it can end the job afterwards. */
static void catch_interrupts(void)
{
    struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
}

static int find_door(struct visit *visit, struct error *err)
{
    struct call get = {
        .path = reference_path(visit->arena, (struct reference){ visit->id }, "/door"),
        .schema = &shell_access_schema,
        .record = &visit->door,
    };
    const struct shell_access *door = &visit->door;

    if (session_call(&visit->session, &get, err) < 0)
        return -1;
    if (!door->folder || *door->folder != '/' || *text_or(door->node, "") == '-')
        return fail(err, ERROR_UNTRUSTED, "the server names no proper folder or node for that job");
    return 0;
}

/* The command that runs the script NAME in the attempt's folder. The server names that folder, so
 * the command first checks that the user's own account owns the script. */
static const char *door_script(const struct visit *visit, const char *name)
{
    const char *check = "[ -O \"$0\" ] && exec bash \"$0\" \"$@\"; "
                        "echo \"berth: this account has no $0\" >&2; exit 126";

    return text_format(visit->arena, "bash -c %s %s", text_quote(visit->arena, check),
                       text_quote(visit->arena, path_join(visit->arena, visit->door.folder, name)));
}

static const char *tunnel_to(const struct visit *visit, const char *node)
{
    int64_t port = visit->settings->port;

    return text_format(visit->arena, "%" PRId64 ":%s:%" PRId64, port, node, port);
}

/* ssh may have put the terminal in raw mode, where a line must end in "\r\n". */
static void announce_tunnel(const struct visit *visit)
{
    fprintf(stderr, "berth: port %" PRId64 " of %s is at http://%s:%" PRId64 "\r\n",
            visit->settings->port, visit->door.node,
            visit->way.destination ? "localhost" : visit->door.node, visit->settings->port);
}

/* Opens the tunnel if the job runs by now. Returns 1 if the tunnel is open or the job has ended,
 * and 0 if the caller should try again. */
static int tunnel_when_running(struct visit *visit, struct error *err)
{
    struct job_view job;

    if (job_fetch(&visit->session, visit->id, "?while=queued&wait=1", &job, NULL, err) < 0)
        return -1;
    if (job.state != JOB_RUNNING)
        return job_state_is_final(job.state);
    if (find_door(visit, err) < 0)
        return -1;
    if (!is_site_word(visit->door.node))
        return 0;
    if (visit->way.destination
        && way_add_tunnel(visit->arena, &visit->way, tunnel_to(visit, visit->door.node), err) < 0)
        return -1;
    announce_tunnel(visit);
    return 1;
}

/* Runs the command to its end, and returns its exit status. */
static int attend(struct visit *visit, const char *command, bool needs_tunnel, struct error *err)
{
    pid_t pid = way_start(visit->arena, &visit->way, command, err);
    int status;

    if (pid < 0)
        return -1;
    while (!process_ended(pid, &status)) {
        int tunnelled = needs_tunnel ? tunnel_when_running(visit, err) : 0;

        if (tunnelled < 0)
            fprintf(stderr, "berth: %s\r\n", utf8_printable(visit->arena, err->text));
        if (interrupted == SIGTERM || interrupted == SIGHUP)
            kill(pid, SIGTERM);
        needs_tunnel &= tunnelled == 0;
        clock_sleep(LOOK_MS);
    }
    return status;
}

static int find_running_door(struct visit *visit, struct error *err)
{
    const struct shell_access *door = &visit->door;
    struct job_view job;

    for (int64_t end = clock_steady() + NODE_MS; clock_steady() < end; clock_sleep(SECOND_MS)) {
        if (job_fetch(&visit->session, visit->id, "", &job, NULL, err) < 0)
            return -1;
        if (job.state != JOB_RUNNING)
            return fail(err, ERROR_CONFLICT, "only a running job can be entered, and %s",
                        job_sentence(visit->arena, &job));
        if (find_door(visit, err) < 0)
            return -1;
        if (is_site_word(door->node) && is_site_word(door->scheduler_id) && door->work)
            return 0;
    }
    return fail(err, ERROR_CONFLICT, "its node is not known yet; try again in a minute");
}

static int attach(struct visit *visit, struct error *err)
{
    const struct settings *settings = visit->settings;
    const struct shell_access *door = &visit->door;
    struct arena *arena = visit->arena;

    visit->id = settings->attach;
    if (session_open(arena, &visit->session, err) < 0 || find_running_door(visit, err) < 0
        || way_find(arena, &door->login, settings->ssh, &visit->way, err) < 0)
        return -1;
    if (settings->port && !door->login.forwards)
        return fail(err, ERROR_REFUSED, "%s does not let ssh forward ports", door->cluster);
    const char *work = text_quote(arena, door->work);

    visit->way.tunnel = settings->port ? tunnel_to(visit, door->node) : NULL;
    if (settings->print) {
        const char *command =
            batch_attach_command(arena, door->scheduler, door->scheduler_id, door->node, work);

        puts(utf8_printable(arena, way_describe(arena, &visit->way, text_or(command, "bash -l"))));
        return 0;
    }
    if (settings->port)
        announce_tunnel(visit);
    catch_interrupts();
    return attend(visit,
                  text_format(arena, "%s %s %s %s", door_script(visit, "attach"),
                              door->scheduler_id, door->node, work),
                  false, err);
}

/* Finds the BEST choice for the job. With --forward, only clusters that allow port forwarding
 * count, and the spec is restricted to those. */
static int choose(struct visit *visit, struct draft *draft, struct choice_view *best,
                  struct error *err)
{
    struct spec *spec = &draft->spec;
    struct arena *arena = visit->arena;
    struct texts clusters = { 0 }, reasons = { 0 };
    struct choice_views choices;
    struct call call = { "POST", signing_placements(arena, &draft->signing),
                         record_to_json(arena, &spec_schema, spec), .schema = &choice_view_schema,
                         .list = &choices };

    if (session_call(&visit->session, &call, err) < 0)
        return -1;
    FOR_EACH (choice, choices) {
        bool forwards = choice->login.forwards || !visit->settings->port;

        if (choice->availability != AVAILABILITY_NEVER && forwards) {
            *best = clusters.count == 0 ? *choice : *best;
            texts_add_once(arena, &clusters, choice->cluster);
        }
        texts_add_once(arena, &reasons,
                       text_format(arena, "%s: %s", choice->cluster,
                                   choice->availability == AVAILABILITY_NEVER
                                       ? choice->reason
                                       : "does not let ssh forward ports"));
    }
    if (clusters.count == 0)
        return fail(err, ERROR_REFUSED, "no cluster can open this shell:\n  %s",
                    texts_join(arena, reasons, "\n  "));
    spec->clusters = visit->settings->port ? clusters : spec->clusters;
    return 0;
}

static int await_staging(struct visit *visit, struct error *err)
{
    struct job_view job = { 0 };
    const char *said = NULL;

    while (job.state == JOB_WAITING && !interrupted) {
        if (job_fetch(&visit->session, visit->id, "?while=waiting&wait=1", &job, NULL, err) < 0)
            return -1;
        if (job.state == JOB_WAITING && !text_equal(job.reason, said))
            log_line("%s", job_sentence(visit->arena, &job));
        said = job.reason;
    }
    if (interrupted)
        return fail(err, ERROR_REFUSED, "interrupted");
    return job.state == JOB_QUEUED
               ? 0
               : fail(err, ERROR_REFUSED, "%s", job_sentence(visit->arena, &job));
}

static int enter(struct visit *visit, struct error *err)
{
    const struct settings *settings = visit->settings;
    struct arena *arena = visit->arena;

    if (await_staging(visit, err) < 0 || find_door(visit, err) < 0
        || way_find(arena, &visit->door.login, settings->ssh, &visit->way, err) < 0
        || (settings->port && way_allow_tunnels(arena, &visit->way, err) < 0))
        return -1;
    log_line("job %" PRId64 ": opening a shell on %s%s%s", visit->id, visit->door.cluster,
             visit->way.destination ? ", through ssh " : "", text_or(visit->way.destination, ""));
    return attend(visit, door_script(visit, "enter"), settings->port != 0, err);
}

/* However the shell ended, its job must not keep its nodes or its reserved credit. */
static void leave(struct visit *visit)
{
    struct call cancel = { "POST", reference_path(visit->arena, (struct reference){ visit->id },
                                                  "/cancel") };
    struct error err;
    struct job_view job;

    visit->session.deadline = clock_steady() + REPORT_MS;
    if (job_fetch(&visit->session, visit->id, "?while=queued&wait=1", &job, NULL, &err) < 0
        || (job.state == JOB_RUNNING
            && job_await_end(&visit->session, visit->id, &job, NULL, &err) < 0)
        || (!job_state_is_final(job.state) && session_call(&visit->session, &cancel, &err) < 0))
        log_line("berth: %s; see `berth show %" PRId64 "`", err.text, visit->id);
}

static int shell(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct visit visit = { call->arena, settings };
    struct choice_view best = { 0 };
    struct receipt receipt;
    struct draft draft;

    if (settings->port > LAST_PORT)
        return fail(err, ERROR_USAGE, "--forward: a port is at most %d", LAST_PORT);
    if (call->args.count > 0 && (settings->attach || !call->after_dashes))
        return fail(err, ERROR_USAGE, "a command goes after --, and not with --attach");
    if (settings->print && !settings->attach && (settings->port || call->args.count > 0))
        return fail(
            err, ERROR_USAGE,
            "--print shows the command for a plain shell; leave out --forward and the command");
    if (settings->attach)
        return attach(&visit, err);
    if (call->args.count == 0)
        LIST_ADD(call->arena, call->args, "bash");
    call->after_dashes = settings->job.spec.policy.interactive = true;
    settings->job.spec.name = text_or(settings->job.spec.name, "shell");
    if (!runs_in_place(&settings->job))
        settings->job.spec.chdir = "~";
    if (draft_job(call, &visit.session, &draft, err) < 0 || choose(&visit, &draft, &best, err) < 0)
        return -1;
    if (settings->print) {
        struct batch batch = batch_of_choice(&draft.spec, &best);

        if (!batch_opens_shells(best.scheduler))
            return fail(err, ERROR_REFUSED, "this version of Berth does not know that scheduler");
        if (way_find(call->arena, &best.login, settings->ssh, &visit.way, err) < 0)
            return -1;
        puts(utf8_printable(
            call->arena,
            way_describe(call->arena, &visit.way, batch_shell_command(call->arena, &batch, NULL))));
        return 0;
    }
    catch_interrupts();
    if (send_job(&visit.session, &draft, &receipt, err) < 0)
        return -1;
    visit.id = receipt.ids.items[0];
    int status = enter(&visit, err);

    leave(&visit);
    return status;
}

static int parse_destination(struct arena *arena, const char *text, void *out, struct error *err)
{
    return *text == '-' ? fail(err, ERROR_INVALID, "options of ssh belong in ~/.ssh/config")
                        : parse_text(arena, text, out, err);
}

static const struct flag flags[] = {
    { "--print", NULL, NULL, AT(print), "only show the command, to run it yourself" },
    { "--forward", "PORT", parse_positive, AT(port),
      "tunnel that port of the node to here, as for Jupyter" },
    { "--attach", "ID", parse_job_id, AT(attach), "open the shell beside a running job" },
    { "--ssh", "DESTINATION", parse_destination, AT(ssh),
      "reach the login node by this name, such as one in ~/.ssh/config" },
    { .included = request_flags },
    { 0 },
};

const struct command shell_command = {
    .name = "shell",
    .arguments = "[-- COMMAND [ARG...]]",
    .summary = "Open an interactive job on the best cluster",
    .details = "It goes through your own ssh, and starts in your home folder there.\n"
               "It is in the history, and is charged like any job.",
    .example = "berth shell --gpus 1 --time 2h\n"
               "  berth shell --gpus 1 --forward 8888 -- jupyter lab --ip 0.0.0.0 --no-browser\n"
               "  berth shell --attach 12",
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(struct settings){ .job.spec.resources.gpus = NONE },
    .passes_rest = true,
    .everyday = true,
    .run = shell,
};
