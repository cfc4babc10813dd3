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
#include "commands/commands.h"
#include "spawn/ssh.h"
#include "submit/data_versions.h"
#include "submit/dry_run.h"
#include "submit/project_yaml.h"
#include "submit/send.h"
#include "submit/workdir.h"

#define POLL_MS 100
#define LAST_PORT 65535
#define REPORT_MS 5000 /* for the agent to report how the job ended */
#define NODE_MS 20000  /* for the agent to name a job's node, which can lag its start */

struct settings {
    struct job_settings job; /* first, so that the offsets in request_flags apply */
    int64_t attach, port;
    const char *ssh;
    bool print;
};

struct shell_context {
    struct arena *arena;
    const struct settings *settings;
    struct session session;
    int64_t id;
    struct shell_access access;
    struct ssh_target target;
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    interrupted = number;
}

/* While there may be a job, this process must outlive an interrupt, so that it can end that job.
 * Once it is known that there is none, an interrupt that was caught takes effect. */
static void catch_interrupts(bool may_have_job)
{
    struct sigaction action = { .sa_handler = may_have_job ? on_interrupt : SIG_DFL,
                                .sa_flags = SA_RESTART };

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    if (interrupted && !may_have_job)
        raise(interrupted);
}

static int fetch_access(struct shell_context *self, struct error *err)
{
    struct call get = {
        .path = reference_path(self->arena, (struct reference){ self->id }, "/door"),
        .schema = &shell_access_schema,
        .record = &self->access,
    };
    const struct shell_access *access = &self->access;

    if (session_call(&self->session, &get, err) < 0)
        return -1;
    if (!access->folder || *access->folder != '/' || *text_or(access->node, "") == '-')
        return fail(err, ERROR_UNTRUSTED, "the server names no proper folder or node for that job");
    return 0;
}

/* The command that runs the script NAME in the attempt's folder. The server names that folder, so
 * the command first checks that the user's own account owns the script. */
static const char *attempt_script(const struct shell_context *self, const char *name)
{
    const char *check = "[ -O \"$0\" ] && exec bash \"$0\" \"$@\"; "
                        "echo \"berth: this account has no $0\" >&2; exit 126";

    return text_format(self->arena, "bash -c %s %s", text_quote(self->arena, check),
                       text_quote(self->arena, path_join(self->arena, self->access.folder, name)));
}

static const char *tunnel_to(const struct shell_context *self, const char *node)
{
    int64_t port = self->settings->port;

    return text_format(self->arena, "%" PRId64 ":%s:%" PRId64, port, node, port);
}

/* ssh may have put the terminal in raw mode, where a line must end in "\r\n". */
static void announce_tunnel(const struct shell_context *self)
{
    fprintf(stderr, "berth: port %" PRId64 " of %s is at http://%s:%" PRId64 "\r\n",
            self->settings->port, self->access.node,
            self->target.destination ? "localhost" : self->access.node, self->settings->port);
}

/* Opens the tunnel if the job runs by now. Returns 1 if the tunnel is open or the job has ended,
 * and 0 if the caller should try again. */
static int tunnel_when_running(struct shell_context *self, struct error *err)
{
    struct job_view job;

    if (job_fetch(&self->session, self->id, "?while=queued&wait=1", &job, NULL, err) < 0)
        return -1;
    if (job.state != JOB_RUNNING)
        return job_state_is_final(job.state);
    if (fetch_access(self, err) < 0)
        return -1;
    if (!is_site_word(self->access.node))
        return 0;
    if (self->target.destination
        && ssh_add_tunnel(self->arena, &self->target, tunnel_to(self, self->access.node), err) < 0)
        return -1;
    announce_tunnel(self);
    return 1;
}

/* Runs the command to its end, and returns its exit status. */
static int run_in_terminal(struct shell_context *self, const char *command, bool needs_tunnel,
                           struct error *err)
{
    pid_t pid = ssh_start(self->arena, &self->target, command, err);
    int status;

    if (pid < 0)
        return -1;
    while (!process_ended(pid, &status)) {
        int tunnelled = needs_tunnel ? tunnel_when_running(self, err) : 0;

        if (tunnelled < 0)
            fprintf(stderr, "berth: %s\r\n", utf8_printable(self->arena, err->text));
        if (interrupted == SIGTERM || interrupted == SIGHUP)
            kill(pid, SIGTERM);
        needs_tunnel &= tunnelled == 0;
        clock_sleep(POLL_MS);
    }
    return status;
}

static int await_node(struct shell_context *self, struct error *err)
{
    const struct shell_access *access = &self->access;
    struct job_view job;

    for (int64_t end = clock_steady() + NODE_MS; clock_steady() < end; clock_sleep(SECOND_MS)) {
        if (job_fetch(&self->session, self->id, "", &job, NULL, err) < 0)
            return -1;
        if (job.state != JOB_RUNNING)
            return fail(err, ERROR_CONFLICT, "only a running job can be entered, and %s",
                        job_sentence(self->arena, &job));
        if (fetch_access(self, err) < 0)
            return -1;
        if (is_site_word(access->node) && is_site_word(access->scheduler_id) && access->work)
            return 0;
    }
    return fail(err, ERROR_CONFLICT, "its node is not known yet; try again in a minute");
}

static int attach(struct shell_context *self, struct error *err)
{
    const struct settings *settings = self->settings;
    const struct shell_access *access = &self->access;
    struct arena *arena = self->arena;

    self->id = settings->attach;
    if (session_open(arena, &self->session, err) < 0 || await_node(self, err) < 0
        || ssh_target_find(arena, &access->login, settings->ssh, &self->target, err) < 0)
        return -1;
    if (settings->port && !access->login.forwards)
        return fail(err, ERROR_REFUSED, "%s does not let ssh forward ports", access->cluster);
    const char *work = text_quote(arena, access->work);

    self->target.tunnel = settings->port ? tunnel_to(self, access->node) : NULL;
    if (settings->print) {
        const char *command = batch_attach_command(arena, access->scheduler, access->scheduler_id,
                                                   access->node, work, "-l");

        puts(
            utf8_printable(arena, ssh_describe(arena, &self->target, text_or(command, "bash -l"))));
        return 0;
    }
    if (settings->port)
        announce_tunnel(self);
    catch_interrupts(true);
    return run_in_terminal(self,
                           text_format(arena, "%s %s %s %s", attempt_script(self, "attach"),
                                       access->scheduler_id, access->node, work),
                           false, err);
}

/* Finds the BEST choice for the job. With --forward, only clusters that allow port forwarding
 * count, and the spec is restricted to those. */
static int choose(struct shell_context *self, struct draft *draft, struct choice_view *best,
                  struct error *err)
{
    struct spec *spec = &draft->spec;
    struct arena *arena = self->arena;
    struct texts clusters = { 0 }, reasons = { 0 };
    struct choice_views choices;
    struct call call = { "POST", signing_placements_path(arena, &draft->signing),
                         record_to_json(arena, &spec_schema, spec), .schema = &choice_view_schema,
                         .list = &choices };

    if (session_call(&self->session, &call, err) < 0)
        return -1;
    FOR_EACH (choice, choices) {
        bool forwards = choice->login.forwards || !self->settings->port;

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
    spec->clusters = self->settings->port ? clusters : spec->clusters;
    return 0;
}

static int await_staging(struct shell_context *self, struct error *err)
{
    struct job_view job = { 0 };
    const char *last_reason = NULL;

    while (job.state == JOB_WAITING && !interrupted) {
        if (job_fetch(&self->session, self->id, "?while=waiting&wait=1", &job, NULL, err) < 0)
            return -1;
        if (job.state == JOB_WAITING && !text_equal(job.reason, last_reason))
            log_line("%s", job_sentence(self->arena, &job));
        last_reason = job.reason;
    }
    if (interrupted)
        return fail(err, ERROR_REFUSED, "interrupted");
    return job.state == JOB_QUEUED
               ? 0
               : fail(err, ERROR_REFUSED, "%s", job_sentence(self->arena, &job));
}

static int enter(struct shell_context *self, struct error *err)
{
    const struct settings *settings = self->settings;
    struct arena *arena = self->arena;

    if (await_staging(self, err) < 0 || fetch_access(self, err) < 0
        || ssh_target_find(arena, &self->access.login, settings->ssh, &self->target, err) < 0
        || (settings->port && ssh_allow_tunnels(arena, &self->target, err) < 0))
        return -1;
    log_line("job %" PRId64 ": opening a shell on %s%s%s", self->id, self->access.cluster,
             self->target.destination ? ", through ssh " : "",
             text_or(self->target.destination, ""));
    return run_in_terminal(self, attempt_script(self, "enter"), settings->port != 0, err);
}

/* However the shell ended, its job must not keep its nodes or its reserved credit. Returns
 * whether the job had started. */
static bool leave(struct shell_context *self)
{
    struct call cancel = { "POST",
                           reference_path(self->arena, (struct reference){ self->id }, "/cancel") };
    struct error err;
    struct job_view job = { 0 };

    self->session.deadline = clock_steady() + REPORT_MS;
    if (job_fetch(&self->session, self->id, "?while=queued&wait=1", &job, NULL, &err) < 0
        || (job.state == JOB_RUNNING
            && job_await_end(&self->session, self->id, &job, NULL, &err) < 0)
        || (!job_state_is_final(job.state) && session_call(&self->session, &cancel, &err) < 0))
        log_line("berth: %s; see `berth show %" PRId64 "`", err.text, self->id);
    return job.started_at > 0;
}

static bool is_given_an_env_file(const struct invocation *call)
{
    const char *env = "";

    FOR_EACH (flag, call->flags)
        env = text_equal(flag->name, "--env") ? flag->value : env;
    return env_names_a_file(env);
}

/* In a project the shell gets a copy of the folder, as any job does. Elsewhere it opens in the home
 * folder. */
static int draft_shell(struct invocation *call, struct session *session, struct draft *draft,
                       struct error *err)
{
    struct job_settings *job = &((struct settings *)call->settings)->job;
    struct project project;

    if (project_load(call, job->no_defaults, &project, err) < 0)
        return -1;
    if (call->args.count == 0)
        LIST_ADD(call->arena, call->args, "bash");
    job->spec.policy.interactive = true;
    job->spec.name = text_or(job->spec.name, "shell");
    if (!runs_in_place(job) && !project.path && !is_given_an_env_file(call))
        job->spec.chdir = "~";
    return draft_source(call->arena, job,
                        &(struct job_source){ NULL, "", call->args, .project = &project }, session,
                        draft, err);
}

static int shell(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct shell_context self = { call->arena, settings };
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
        return attach(&self, err);
    if (draft_shell(call, &self.session, &draft, err) < 0
        || data_versions_choose(&self.session, &draft, &draft.spec, err) < 0
        || choose(&self, &draft, &best, err) < 0)
        return -1;
    if (settings->print) {
        struct batch batch = batch_of_choice(&draft.spec, &best);

        if (!batch_opens_shells(best.scheduler))
            return fail(err, ERROR_REFUSED, "this version of Berth does not know that scheduler");
        if (ssh_target_find(call->arena, &best.login, settings->ssh, &self.target, err) < 0)
            return -1;
        puts(utf8_printable(call->arena,
                            ssh_describe(call->arena, &self.target,
                                         batch_shell_command(call->arena, &batch, NULL))));
        return 0;
    }
    draft.on_posting = catch_interrupts;
    if (send_job(&self.session, &draft, &receipt, err) < 0)
        return -1;
    self.id = receipt.ids.items[0];
    int status = enter(&self, err);

    if (leave(&self) && draft.scan.root)
        log_line("`berth get %" PRId64 "` brings back what you wrote there; with --force, also "
                 "your edits of files that are here.",
                 self.id);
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
    { "--fetch", "PATTERN", parse_texts, AT(job.spec.fetch),
      "files to bring back, beside the small new ones", .heading = FILES_HEADING },
    { .included = project_flags },
    { 0 },
};

const struct command shell_command = {
    .name = "shell",
    .arguments = "[-- COMMAND [ARG...]]",
    .summary = "Open an interactive job on the best cluster",
    .details = "It goes through your own ssh. In a project it starts in a copy of this folder,\n"
               "with the project's environment and data; elsewhere in your home folder there.\n"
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
