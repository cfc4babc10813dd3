/* `berth doctor` checks the login file, the servers, the token and the agents, in that order, and
 * skips a check that an earlier problem makes impossible. The profiles of this account's agents are
 * always checked. */
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"
#include "berth/wire/clusters.h"
#include "berth/wire/finding.h"
#include "berth/wire/views.h"
#include "berth/wire/web.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/terminal.h"

#define MOST_SKEW_MS (60 * SECOND_MS)
#define EXPIRY_NOTICE_MS (21 * DAY_MS) /* Let's Encrypt renews with 30 days left */
#define STALE_SURVEY_MS (2 * HOUR_MS)  /* twice the longest survey interval */
#define AGENT_TIMEOUT_MS (300 * SECOND_MS)
#define INDENT 20

#define NEW_INVITE "ask the lab's admin for `berth user invite YOU`, then run `berth login INVITE`"
#define NEW_CERTIFICATE                                                                            \
    "the lab's admin must restart the server, which renews its own; or renew the one in --cert"

struct doctor {
    struct arena *arena;
    struct check_results results;
    struct session session;
    struct session_view me;
};

#define SAY(...) text_format(doctor->arena, __VA_ARGS__)

/* Returns false if the finding is a problem. */
static bool add_finding(struct doctor *doctor, const char *check, enum severity status,
                        const char *detail, const char *fix)
{
    check_results_add(doctor->arena, &doctor->results,
                      (struct finding){ check, status, detail, fix });
    return status != FINDING_PROBLEM;
}

static const char *span(struct doctor *doctor, int64_t milliseconds)
{
    int64_t length = llabs(milliseconds);

    return length >= DAY_MS ? text_counted(doctor->arena, length / DAY_MS, "day")
                            : format_duration(doctor->arena, length / SECOND_MS);
}

/* An error's text may end in its own advice, after a semicolon. That advice is cut off, and the
 * finding has FIX instead. */
static bool add_login_problem(struct doctor *doctor, const struct error *err, const char *fix)
{
    const char *advice = strrchr(err->text, ';');

    return add_finding(doctor, "login", FINDING_PROBLEM,
                       advice ? SAY("%.*s", (int)(advice - err->text), err->text) : err->text, fix);
}

static bool check_login_file(struct doctor *doctor)
{
    struct error err;

    return session_open(doctor->arena, &doctor->session, &err) == 0
           || add_login_problem(doctor, &err, NEW_INVITE);
}

static void check_clock(struct doctor *doctor, int64_t server_ahead_ms)
{
    if (llabs(server_ahead_ms) <= MOST_SKEW_MS)
        add_finding(doctor, "clock", FINDING_OK, "it agrees with the server's", NULL);
    else
        add_finding(doctor, "clock", FINDING_PROBLEM,
                    SAY("it is %s %s the server's", span(doctor, server_ahead_ms),
                        server_ahead_ms > 0 ? "behind" : "ahead of"),
                    "have the one that is wrong set by NTP, as with `timedatectl set-ntp true`");
}

/* The expiry is judged by the server's clock, so that a wrong clock on this machine is not blamed
 * on the certificate. */
static bool check_certificate(struct doctor *doctor, const char *url,
                              const struct server_probe *probe)
{
    struct credentials only = { url, .authority = doctor->session.credentials.authority };
    int64_t left_ms = probe->certificate_ends_at - clock_now() - probe->clock_ahead_ms;
    struct call health = { .path = "/healthz" };
    struct error err;

    if (probe->certificate_ends_at && left_ms < 0)
        return add_finding(doctor, "tls", FINDING_PROBLEM,
                           SAY("the server's certificate expired %s ago", span(doctor, left_ms)),
                           NEW_CERTIFICATE);
    if (client_call(client_open(doctor->arena, only), doctor->arena, &health, &err) < 0
        && err.kind == ERROR_UNTRUSTED)
        return add_finding(doctor, "tls", FINDING_PROBLEM, err.text,
                           llabs(probe->clock_ahead_ms) > MOST_SKEW_MS
                               ? "set the clock first, and look again"
                               : "if the server is new, " NEW_INVITE
                                 "; if a proxy opens TLS, ask the site to exempt this server");
    if (!probe->certificate_ends_at)
        return add_finding(doctor, "tls", FINDING_OK, "the certificate is trusted", NULL);
    if (left_ms < EXPIRY_NOTICE_MS)
        return add_finding(doctor, "tls", FINDING_WARNING,
                           SAY("the server's certificate expires in %s", span(doctor, left_ms)),
                           NEW_CERTIFICATE);
    return add_finding(doctor, "tls", FINDING_OK,
                       SAY("the certificate is trusted, and good for %s", span(doctor, left_ms)),
                       NULL);
}

/* Of several servers, one that answers and is trusted is enough for the later checks. */
static bool check_servers(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    struct texts urls = text_split(arena, doctor->session.credentials.url, ','), failures = { 0 };
    bool any_usable = false;

    FOR_EACH (each, urls) {
        const char *url = text_trim(arena, *each);
        struct server_probe probe;
        struct error err;

        if (client_probe(arena, url, &probe, &err) < 0) {
            LIST_ADD(arena, failures, text_copy(arena, err.text));
            continue;
        }
        add_finding(doctor, "server", FINDING_OK, SAY("%s answers", url), NULL);
        check_clock(doctor, probe.clock_ahead_ms);
        any_usable |= check_certificate(doctor, url, &probe);
    }
    FOR_EACH (failure, failures)
        add_finding(
            doctor, "server", any_usable ? FINDING_WARNING : FINDING_PROBLEM, *failure,
            "check the network, any VPN, and $https_proxy if this host needs one; else ask the "
            "lab's admin whether the server and its database run");
    return any_usable;
}

static bool check_token(struct doctor *doctor)
{
    struct call get = { .path = "/v1/session",
                        .schema = &session_view_schema,
                        .record = &doctor->me };
    struct error err;

    if (session_call(&doctor->session, &get, &err) == 0)
        return add_finding(
            doctor, "login", FINDING_OK,
            SAY("you are %s%s", doctor->me.user, doctor->me.admin ? ", an admin" : ""), NULL);
    if (err.kind != ERROR_UNAUTHORIZED && err.kind != ERROR_FORBIDDEN)
        return add_finding(doctor, "server", FINDING_PROBLEM, err.text,
                           "show this to the lab's admin, who has the server's log");
    return add_login_problem(
        doctor, &err,
        *text_or(getenv("BERTH_TOKEN"), "")
            ? "unset BERTH_TOKEN, which overrides your login, or set it to a good token"
            : NEW_INVITE);
}

static void check_version(struct doctor *doctor)
{
    const char *version = text_or(doctor->me.version, "");

    if (text_equal(version, BERTH_VERSION))
        add_finding(doctor, "version", FINDING_OK, SAY("%s, here and on the server", version),
                    NULL);
    else
        add_finding(doctor, "version", FINDING_WARNING,
                    SAY("this is %s, and the server is %s", BERTH_VERSION, version),
                    "upgrade the older one");
}

/* Returns whether jobs can go to the agent. Another member's offline agent is only a warning, since
 * that member must fix it. */
static bool check_agent(struct doctor *doctor, const struct agent_view *agent)
{
    bool is_mine = text_equal(agent->owner, doctor->me.user);
    const char *name = is_mine ? SAY("your agent for %s", agent->cluster)
                               : SAY("%s's agent for %s", agent->owner, agent->cluster);
    const char *command = "run `berth-agent start`, or `berth-agent check` if that fails; "
                          "`berth connect --all` starts it from here";

    if (text_equal(agent->state, "online"))
        return add_finding(doctor, "agent", FINDING_OK,
                           SAY("%s is online, on %s", name, agent->host), NULL);
    if (text_equal(agent->state, "invited"))
        add_finding(
            doctor, "agent", FINDING_WARNING, SAY("%s has not joined", name),
            SAY("run `berth-agent join INVITE` there, or drop it with `berth agent revoke %s`",
                format_integer(doctor->arena, agent->id)));
    else
        add_finding(doctor, "agent", is_mine ? FINDING_PROBLEM : FINDING_WARNING,
                    agent->seen_at ? SAY("%s is offline, and was last seen %s", name,
                                         format_age(doctor->arena, agent->seen_at))
                                   : SAY("%s has never been started", name),
                    SAY("%son %s, %s", is_mine ? "" : SAY("ask %s: ", agent->owner),
                        text_or(agent->host, "its login node"), command));
    return false;
}

static bool is_for_me(const struct doctor *doctor, const struct agent_view *agent)
{
    const char *me = doctor->me.user;

    return !text_equal(agent->state, "revoked")
           && (text_equal(agent->owner, me)
               || (agent->shared
                   && (texts_have(agent->serves, me) || texts_have(agent->serves, "all"))));
}

static void check_agents(struct doctor *doctor)
{
    struct agent_views agents;
    struct cluster_views clusters;
    struct call calls[] = {
        { .path = "/v1/agents", .schema = &agent_view_schema, .list = &agents },
        { .path = "/v1/clusters", .schema = &cluster_view_schema, .list = &clusters },
    };
    bool any_online = false, own_is_offline = false;
    struct error err;

    if (session_call(&doctor->session, &calls[0], &err) < 0
        || session_call(&doctor->session, &calls[1], &err) < 0) {
        add_finding(doctor, "server", FINDING_PROBLEM, err.text, "show this to the lab's admin");
        return;
    }
    FOR_EACH (agent, agents) {
        if (is_for_me(doctor, agent)) {
            any_online |= check_agent(doctor, agent);
            own_is_offline |=
                text_equal(agent->owner, doctor->me.user) && text_equal(agent->state, "offline");
        }
    }
    if (!any_online && !own_is_offline) /* the user's own offline agent was reported above */
        add_finding(
            doctor, "agent", FINDING_PROBLEM, "no agent that runs your jobs is online",
            "add your own with `berth connect USER@HOST`, or ask to be served by a shared one");
    FOR_EACH (cluster, clusters)
        if (cluster->online && cluster->serves_you && cluster->surveyed_at
            && clock_now() - cluster->surveyed_at > STALE_SURVEY_MS)
            add_finding(doctor, "agent", FINDING_WARNING,
                        SAY("the scheduler of %s last answered %s", cluster->name,
                            format_age(doctor->arena, cluster->surveyed_at)),
                        "run `berth-agent check` there, or see whether the site is in maintenance");
}

/* Runs `berth-agent check`, since only the agent's own program can read a profile. */
static void check_profile(struct doctor *doctor, const struct registry_entry *agent)
{
    struct arena *arena = doctor->arena;
    const char *program = file_exists(agent->program) ? agent->program : "berth-agent";
    struct process check = { TEXTS(program, "check", "--json", "--dir", agent->dir),
                             process_environment(arena) };
    struct process_result result;
    struct check_results its;
    struct error err;
    size_t before = doctor->results.findings.count;

    if (process_run(arena, &check, AGENT_TIMEOUT_MS, &result, &err) < 0
        || record_read(arena, &check_results_schema, bytes_of(result.out), &its, &err) < 0) {
        add_finding(
            doctor, "profile", FINDING_PROBLEM,
            SAY("%s: cannot ask %s about it: %s", agent->dir, agent->program, err.text),
            SAY("install this version of berth-agent, then `stop` and `start` it with --dir %s",
                text_quote(arena, agent->dir)));
        return;
    }
    FOR_EACH (finding, its.findings)
        if (finding->status != FINDING_OK)
            add_finding(doctor, text_or(finding->check, "profile"), finding->status,
                        text_after(text_or(finding->detail, ""), agent->dir)
                            ? finding->detail
                            : SAY("%s: %s", agent->dir, text_or(finding->detail, "")),
                        finding->fix);
    if (doctor->results.findings.count == before)
        add_finding(doctor, "profile", FINDING_OK, SAY("%s passes `berth-agent check`", agent->dir),
                    NULL);
}

static void check_profiles(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    struct registry registry = registry_read(arena);

    FOR_EACH (agent, registry)
        if (file_exists(path_join(arena, agent->dir, "identity.json")))
            check_profile(doctor, agent);
}

static void print_finding(struct doctor *doctor, const struct finding *finding)
{
    static const enum colour colours[] = { GREEN, YELLOW, RED };
    const char *status = severity_names[finding->status];
    int width = output_width(stdout) > 2 * INDENT ? output_width(stdout) : 0;
    const char *line = text_hang(doctor->arena, SAY("%-9s%s", status, finding->check),
                                 finding->detail, INDENT, width);

    printf("%s%s\n", coloured(doctor->arena, colours[finding->status], status),
           text_after(line, status));
    if (finding->fix)
        puts(text_hang(doctor->arena, "", SAY("fix: %s", finding->fix), INDENT, width));
}

static int run_checks(struct invocation *call, struct error *err)
{
    struct doctor doctor = { call->arena, NEW_CHECK_RESULTS };

    if (check_login_file(&doctor) && check_servers(&doctor) && check_token(&doctor)) {
        check_version(&doctor);
        check_agents(&doctor);
    }
    check_profiles(&doctor);
    if (call->json)
        print_json(call->arena,
                   record_to_json(call->arena, &check_results_schema, &doctor.results));
    else
        FOR_EACH (finding, doctor.results.findings)
            print_finding(&doctor, finding);
    return !doctor.results.ok;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check your login, clock, server and agents, and say what to fix",
    .details = "Where your agents' folders are, it checks their profiles too. The exit status is\n"
               "1 if there is a problem; a warning is not one.",
    .example = "berth doctor",
    .has_json = true,
    .everyday = true,
    .run = run_checks,
};
