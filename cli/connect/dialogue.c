#include "connect/dialogue.h"

#include <inttypes.h>
#include <strings.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "connect/link.h"
#include "connect/naming.h"
#include "output/terminal.h"

#define SSH_FAILED 255 /* ssh's own exit status; any other is the remote command's */
#define ONLINE_CHECK_MS 500
#define LONGEST_WAIT_S 120

struct dialogue {
    struct arena *arena;
    struct session *session;
    const struct programs *programs;
    const struct setup_plan *plan;
    enum inheritance inheritance;

    struct ssh_link link;
    struct setup_message last;
    const char *cluster; /* once it is known */
    struct texts owners; /* of the agents whose profiles the cluster's side was given */
    int64_t agent_id;    /* of the agent that this dialogue has invited; or 0 */
};

int sites_fetch(struct session *session, const char *cluster, struct site_views *sites,
                struct error *err)
{
    struct buf path = { .arena = session->arena };

    buf_printf(&path, "/v1/sites?");
    query_add(&path, "cluster", cluster);
    struct call get = { .path = buf_text(&path), .schema = &site_view_schema, .list = sites };

    if (session_call(session, &get, err) == 0)
        return 0;
    *sites = (struct site_views){ 0 };
    return cluster && err->kind == ERROR_NOT_FOUND ? 0 : -1;
}

static int answer(const struct dialogue *dialogue, const struct schema *schema, const void *record,
                  struct error *err)
{
    return setup_send(dialogue->arena, dialogue->link.to_cluster, schema, record, err);
}

/* If the cluster's side stops reading, its next message says why. */
static int send_programs(struct dialogue *dialogue, struct error *err)
{
    log_line("Copying the programs from %s.", dialogue->programs->path);
    if (programs_send(dialogue->arena, dialogue->programs, dialogue->link.to_cluster, err) < 0)
        return err->kind == ERROR_UNAVAILABLE ? 0 : -1;
    return 0;
}

static int send_plan(struct dialogue *dialogue, struct error *err)
{
    return answer(dialogue, &setup_plan_schema, dialogue->plan, err);
}

static int choose_name(struct dialogue *dialogue, const char **name, struct error *err)
{
    struct site_views sites;

    *name = text_or(dialogue->plan->cluster, dialogue->last.cluster);
    if (*name)
        return check_name("a cluster's name", *name, err);
    if (sites_fetch(dialogue->session, NULL, &sites, err) < 0
        || cluster_name_find(dialogue->arena, sites, dialogue->last.cluster_id,
                             dialogue->plan->destination, name, err)
               < 0)
        return -1;
    return check_name("a cluster's name", *name, err); /* it becomes part of a path */
}

static int send_cluster(struct dialogue *dialogue, struct error *err)
{
    struct arena *arena = dialogue->arena;
    struct setup_cluster cluster = { 0 };
    struct site_views sites;

    if (choose_name(dialogue, &cluster.name, err) < 0
        || sites_fetch(dialogue->session, cluster.name, &sites, err) < 0)
        return -1;
    FOR_EACH (site, sites) {
        if (site->profile && dialogue->inheritance != INHERIT_NEVER) {
            LIST_ADD(arena, cluster.profiles, site->profile);
            texts_add_once(arena, &dialogue->owners, site->owner);
        }
        if (site->online && site->host && text_equal(site->owner, dialogue->plan->user))
            LIST_ADD(arena, cluster.online_hosts, site->host);
    }
    dialogue->cluster = cluster.name;
    return answer(dialogue, &setup_cluster_schema, &cluster, err);
}

/* Every line is indented, so that none can pass for Berth's own words. */
static void show_settings(const struct dialogue *dialogue)
{
    struct arena *arena = dialogue->arena;
    const char *text = utf8_printable_lines(arena, text_or(dialogue->last.text, ""));
    struct texts lines = text_words(arena, text, "\n");

    log_line("The lab has these settings for %s, from %s. Their commands and options would run in "
             "your account:",
             dialogue->cluster, texts_join(arena, dialogue->owners, ", "));
    fprintf(stderr, "\n    %s\n\n", texts_join(arena, lines, "\n    "));
}

static int send_consent(struct dialogue *dialogue, struct error *err)
{
    struct setup_consent consent = { dialogue->inheritance == INHERIT_ALWAYS };
    char typed[16] = "";

    show_settings(dialogue);
    if (!consent.is_given && !is_terminal(stdin))
        return fail(err, ERROR_REFUSED,
                    "there is no terminal to ask at; give --yes to take them over, or --no-inherit "
                    "to go without");
    while (!consent.is_given && *typed != 'n' && *typed != 'N') {
        fputs("Take them over? [y/n] ", stderr);
        if (!fgets(typed, sizeof typed, stdin))
            return fail(err, ERROR_REFUSED, "you gave no answer");
        consent.is_given = *typed == 'y' || *typed == 'Y';
    }
    return answer(dialogue, &setup_consent_schema, &consent, err);
}

static int send_login_invite(struct dialogue *dialogue, struct error *err)
{
    struct arena *arena = dialogue->arena;
    struct invitation invitation;
    struct call post = {
        "POST", text_format(arena, "/v1/users/%s/invite", url_escape(arena, dialogue->plan->user)),
        .schema = &invitation_schema, .record = &invitation
    };

    if (session_call(dialogue->session, &post, err) < 0)
        return -1;
    return answer(dialogue, &invitation_schema, &invitation, err);
}

/* The id of the user's own agent on the cluster that has not joined yet, or 0. There is at most
 * one. */
static int find_invited(const struct dialogue *dialogue, int64_t *id, struct error *err)
{
    struct agent_views agents;
    struct call get = { .path = "/v1/agents", .schema = &agent_view_schema, .list = &agents };

    *id = 0;
    if (session_call(dialogue->session, &get, err) < 0)
        return -1;
    FOR_EACH (agent, agents)
        if (text_equal(agent->state, "invited") && !agent->shared
            && text_equal(agent->owner, dialogue->plan->user)
            && strcasecmp(text_or(agent->cluster, ""), dialogue->cluster) == 0)
            *id = agent->id;
    return 0;
}

static int send_agent_invite(struct dialogue *dialogue, struct error *err)
{
    struct new_agent agent = { dialogue->cluster };
    struct invitation invitation;
    struct call post = { "POST", "/v1/agents",
                         record_to_json(dialogue->arena, &new_agent_schema, &agent),
                         .schema = &invitation_schema, .record = &invitation };

    if (session_call(dialogue->session, &post, err) < 0
        || find_invited(dialogue, &dialogue->agent_id, err) < 0)
        return -1;
    return answer(dialogue, &invitation_schema, &invitation, err);
}

static int (*const answers[])(struct dialogue *dialogue, struct error *err) = {
    [SETUP_ASK_PROGRAMS] = send_programs,         [SETUP_ASK_PLAN] = send_plan,
    [SETUP_ASK_CLUSTER] = send_cluster,           [SETUP_ASK_CONSENT] = send_consent,
    [SETUP_ASK_LOGIN_INVITE] = send_login_invite, [SETUP_ASK_AGENT_INVITE] = send_agent_invite,
};

/* The questions come in the order of their kinds, each at most once. So the cluster's side cannot
 * get more than one invite of each kind. */
static int converse(struct dialogue *dialogue, struct error *err)
{
    for (int next = 0;; next = (int)dialogue->last.kind + 1) {
        struct setup_message message;

        if (setup_receive(dialogue->arena, dialogue->link.from_cluster, &setup_message_schema,
                          &message, err)
            < 0)
            return -1;
        dialogue->last = message;
        if (message.kind == SETUP_FAILED)
            return fail(err, ERROR_REFUSED, "%s", text_or(message.text, "it gave no reason"));
        if ((int)message.kind < next || (message.kind > SETUP_ASK_CLUSTER && !dialogue->cluster))
            return fail(err, ERROR_INVALID, "the programs there asked out of turn");
        if (message.kind == SETUP_DONE)
            return 0;
        if (answers[message.kind](dialogue, err) < 0)
            return -1;
    }
}

/* Once the cluster's side has its invite it needs the connection no more. So after a broken
 * connection, an agent that has joined is left alone. */
static void revoke_unused(const struct dialogue *dialogue)
{
    const char *path =
        text_format(dialogue->arena, "/v1/agents/%" PRId64 "/revoke", dialogue->agent_id);
    int64_t unused = dialogue->agent_id;
    struct error err;

    if ((dialogue->last.kind != SETUP_FAILED && find_invited(dialogue, &unused, &err) < 0)
        || (unused && session_call(dialogue->session, &(struct call){ "POST", path }, &err) < 0))
        log_line("warning: run `berth agent revoke %" PRId64 "`, which could not be done now: %s",
                 dialogue->agent_id, err.text);
}

/* Says in ERR which step failed. STATUS is ssh's. */
static int explain(const struct dialogue *dialogue, int status, struct error *err)
{
    const char *destination = dialogue->plan->destination;

    if (dialogue->last.step)
        return fail(err, ERROR_REFUSED, "%s: %s failed: %s", destination, dialogue->last.step,
                    err->text);
    if (status == SSH_FAILED)
        return fail(err, ERROR_REFUSED, "%s: logging in with ssh failed: make `ssh %s` work first",
                    destination, destination);
    return fail(err, ERROR_REFUSED,
                "%s: starting /bin/sh failed: it ended with status %d; `ssh %s /bin/sh` must run "
                "the commands "
                "on its input",
                destination, status, destination);
}

/* Some sites kill a user's processes at logout, so the first look comes after a pause. */
static int await_online(const struct dialogue *dialogue, struct error *err)
{
    int64_t wait_s = MAX(0, MIN(dialogue->last.online_within_s, LONGEST_WAIT_S));
    int64_t deadline = clock_steady() + wait_s * SECOND_MS;
    struct site_views sites;

    for (int looks = 0; clock_steady() < deadline; looks++) {
        clock_sleep(ONLINE_CHECK_MS);
        if (sites_fetch(dialogue->session, NULL, &sites, err) < 0)
            return -1;
        FOR_EACH (site, sites)
            if (site->online && text_equal(site->owner, dialogue->plan->user)
                && strcasecmp(text_or(site->cluster, ""), dialogue->cluster) == 0)
                return 0;
        if (looks == 0)
            log_line("Waiting up to %s for the agent to come online.",
                     format_duration(dialogue->arena, wait_s));
    }
    if (wait_s == 0)
        return 0;
    return fail(err, ERROR_REFUSED,
                "%s: the agent is set up, but has not stayed online. If the site ends your "
                "processes when you log out, run `berth-agent autostart job` there; else see "
                "`berth-agent status` there",
                dialogue->plan->destination);
}

int dialogue_run(struct session *session, const struct programs *programs,
                 const struct setup_plan *plan, enum inheritance inheritance, struct error *err)
{
    struct dialogue dialogue = { session->arena, session, programs, plan, inheritance };

    log_line("Connecting to %s.", plan->destination);
    if (ssh_link_open(session->arena, plan->destination, programs->digest, &dialogue.link, err) < 0)
        return -1;
    int result = converse(&dialogue, err), status = ssh_link_close(&dialogue.link);

    if (result < 0 && dialogue.agent_id)
        revoke_unused(&dialogue);
    if (result < 0)
        return explain(&dialogue, status, err);
    if (await_online(&dialogue, err) < 0)
        return -1;
    log_line("%s is connected.", dialogue.cluster);
    if (dialogue.agent_id)
        log_line("Try it: berth run --cluster %s -- hostname", dialogue.cluster);
    return 0;
}
