/* Which commands are run, for TORQUE and PBS Pro alike. The other files here read what they print.
 * A site can have several servers, and each that an offer names is asked in turn. */
#include "scheduler/pbs/pbs.h"

#include <string.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "scheduler/pbs/direct.h"
#include "scheduler/pbs/jobs.h"
#include "scheduler/pbs/offers.h"

#define MOST_DELETED 100   /* direct jobs in one call */
#define MOST_RECALLED 1000 /* jobs in one window, unless it cannot be narrower */

/* The way to one server. */
struct line {
    struct arena *arena;
    const struct profile *profile;
    const struct flavour *flavour;
    const char *address; /* "" for the default one */
};

struct lines {
    LIST_OF(struct line);
};

static struct line line_to(struct arena *arena, const struct agent *agent, const char *address)
{
    return (struct line){ arena, profile_in_utc(arena, &agent->profile), agent->scheduler->variant,
                          address };
}

static struct lines lines_of(struct arena *arena, const struct agent *agent)
{
    struct texts addresses = { 0 };
    struct lines lines = { 0 };

    FOR_EACH (offer, agent->profile.offers)
        texts_add_once(arena, &addresses, pbs_address_of(offer));
    FOR_EACH (address, addresses)
        LIST_ADD(arena, lines, line_to(arena, agent, *address));
    return lines;
}

static const char *user_name(struct arena *arena)
{
    return text_or(process_account(arena), "?");
}

/* Each command has its own way to name a server: PREFIX and then the address. */
static struct texts command(const struct line *line, const char *start, const char *prefix)
{
    if (*line->address)
        start = text_format(line->arena, "%s %s%s", start, prefix, line->address);
    return text_words(line->arena, start, " ");
}

static int ask(const struct line *line, const char *start, const char *prefix, const char **output,
               struct error *err)
{
    return scheduler_ask(line->arena, line->profile, command(line, start, prefix), output, err);
}

/* Those of this account's jobs that SELECT picks. */
static int ask_ids(const struct line *line, const char *select, struct texts *ids,
                   struct error *err)
{
    const char *start = text_format(line->arena, "%s -u %s", select, user_name(line->arena));
    const char *output;

    if (ask(line, start, "-q @", &output, err) < 0)
        return -1;
    *ids = pbs_read_ids(line->arena, output);
    return 0;
}

/* Only for a few, but with `qstat -E`: the commands connect anew for each id, and each connection
 * takes one of the host's 512 reserved ports for a minute. */
static int act_on(const struct line *line, const char *action, struct texts ids,
                  const char **output, struct error *err)
{
    struct arena *arena = line->arena;
    struct texts argv = text_words(arena, action, " ");
    struct process_result result = { .out = "" };

    FOR_EACH (id, ids)
        LIST_ADD(arena, argv,
                 *line->address && !strchr(*id, '@')
                     ? text_format(arena, "%s@%s", *id, line->address)
                     : *id);
    if (ids.count > 0 && scheduler_run(arena, line->profile, argv, &result, err) < 0)
        return -1;
    if (result.status != 0 && !pbs_only_too_late(result.status))
        return fail(err, ERROR_UNAVAILABLE, "%s", scheduler_complaint(arena, action, &result));
    *output = result.out;
    return 0;
}

bool pbs_recognise(struct arena *arena, const struct agent *agent)
{
    const struct flavour *flavour = agent->scheduler->variant;
    struct process_result result;
    struct error unheeded;

    return scheduler_run(arena, &agent->profile, TEXTS("qstat", "--version"), &result, &unheeded)
               == 0
           && strstr(text_format(arena, "\n%s\n%s", result.out, result.errors),
                     flavour->version_mark);
}

static int ask_name(const struct line *line, struct stanza *server, struct error *err)
{
    const char *output;

    if (ask(line, "qstat -Bf", "", &output, err) < 0)
        return -1;
    struct stanzas found = stanzas_read(line->arena, output, "Server: ");

    if (found.count == 0)
        return fail(err, ERROR_UNAVAILABLE, "qstat -Bf describes no server");
    *server = found.items[0];
    return 0;
}

static const char *answer_key(const struct line *line, const char *start)
{
    return texts_join(line->arena, command(line, start, "@"), " ");
}

/* Jobs come last, unless the listing has them already: one that is on a node has then been listed,
 * unless it is hidden or over. */
static int ask_contents(const struct line *line, struct setting_list known,
                        struct pbs_server *server, struct error *err)
{
    struct pbs_answers answers = { .jobs = setting_value(
                                       known, answer_key(line, line->flavour->show_all)) };

    if (ask(line, "qstat -Qf", "@", &answers.queues, err) < 0
        || ask(line, line->flavour->show_nodes, "-s ", &answers.nodes, err) < 0
        || (!answers.jobs && ask(line, line->flavour->show_all, "@", &answers.jobs, err) < 0))
        return -1;
    pbs_read_server(line->arena, line->flavour, &answers, server);
    if (server->nodes.count == 0 || server->queues.count == 0)
        return fail(err, ERROR_UNAVAILABLE, "%s lists no nodes or no queues", server->stanza.name);
    return 0;
}

int pbs_discover(struct arena *arena, struct agent *agent, struct error *err)
{
    struct line line = line_to(arena, agent, "");
    struct pbs_user user = { user_name(arena), scheduler_groups(arena) };
    struct pbs_server server = { .addresses = TEXTS("") };

    if (ask_name(&line, &server.stanza, err) < 0
        || ask_contents(&line, (struct setting_list){ 0 }, &server, err) < 0)
        return -1;
    agent->profile.offers = pbs_discover_offers(arena, &server, &user);
    return 0;
}

static bool has_array(struct texts ids)
{
    FOR_EACH (id, ids)
        if (strchr(*id, '['))
            return true;
    return false;
}

/* qstat has no long form for one user's jobs, so qselect says which are ours. It lists the tasks of
 * everyone's arrays or of none, which is far less. */
static int list_queue(const struct line *line, struct listing *listing, struct error *err)
{
    const char *output;
    struct texts ids, later;

    if (ask_ids(line, "qselect", &ids, err) < 0)
        return -1;
    if (ids.count == 0)
        return 0;
    const char *show = has_array(ids) ? "qstat -f -t" : "qstat -f";

    if (ask(line, show, "@", &output, err) < 0)
        return -1;
    /* Between the two commands a job can send another and end, and both would seem to be over. */
    if (pbs_shows_other_job(line->arena, output, user_name(line->arena), ids)) {
        if (ask_ids(line, "qselect", &later, err) < 0)
            return -1;
        FOR_EACH (id, later)
            texts_add_once(line->arena, &ids, *id);
    }
    size_t known = listing->direct.jobs.count;

    LIST_ADD(line->arena, listing->answers, { answer_key(line, show), output });
    pbs_read_qstat(line->arena, line->flavour, output, ids, listing);
    for (size_t i = known; i < listing->direct.jobs.count; i++)
        listing->direct.jobs.items[i].server = line->address;
    return 0;
}

static struct texts missing_from(struct arena *arena, const struct listing *listing,
                                 struct followed_list followed)
{
    struct texts tokens = { 0 };

    FOR_EACH (attempt, followed)
        if (!listing_find(listing, attempt->token, NULL))
            LIST_ADD(arena, tokens, attempt->token);
    return tokens;
}

/* Weeks of history are too much for the long form, so a table of it narrows the search. Where
 * history is off, qselect says so and exits with 0. */
static int list_history(const struct line *line, struct texts tokens, struct listing *listing,
                        struct error *err)
{
    const char *table = text_format(line->arena, "qstat -H -w -u %s", user_name(line->arena));
    const char *output = "";
    struct texts ids;

    if (tokens.count == 0)
        return 0;
    if (ask_ids(line, "qselect -H", &ids, err) < 0
        || (ids.count > 0 && ask(line, table, "@", &output, err) < 0))
        return -1;
    ids = pbs_narrow_ids(line->arena, ids, output, tokens);
    if (act_on(line, "qstat -x -f", ids, &output, err) < 0)
        return -1;
    pbs_read_qstat(line->arena, line->flavour, output, ids, listing);
    return 0;
}

/* A server that is down spoils the listing only if an attempt might be there. */
int pbs_list(struct arena *arena, const struct agent *agent, struct followed_list followed,
             struct listing *listing, struct error *err)
{
    struct lines lines = lines_of(arena, agent), answering = { 0 };

    FOR_EACH (line, lines)
        if (list_queue(line, listing, err) == 0)
            LIST_ADD(arena, answering, *line);
    FOR_EACH (line, answering)
        if (line->flavour->has_history
            && list_history(line, missing_from(arena, listing, followed), listing, err) < 0)
            return -1;
    if (answering.count == lines.count)
        return 0;
    listing->is_partial = true;
    return answering.count == 0 || missing_from(arena, listing, followed).count > 0 ? -1 : 0;
}

int pbs_hosts(struct arena *arena, const struct agent *agent, struct hosts *hosts,
              struct error *err)
{
    struct lines lines = lines_of(arena, agent);
    const char *output;

    FOR_EACH (line, lines) {
        if (ask(line, line->flavour->show_nodes, "-s ", &output, err) < 0)
            return -1;
        pbs_read_hosts(arena, line->flavour, output, hosts);
    }
    return 0;
}

static const char *qselect_time(struct arena *arena, int64_t moment)
{
    const char *digits =
        texts_join(arena, text_words(arena, clock_format(arena, moment), "-T:Z"), "");

    return text_format(arena, "%.12s.%s", digits, digits + 12);
}

/* A finished job was last modified when it ended. */
int pbs_recall(struct arena *arena, const struct agent *agent, struct period window,
               struct direct_runs *runs, struct error *err)
{
    const char *select =
        text_format(arena, "qselect -H -tm.ge.%s -tm.le.%s", qselect_time(arena, window.since),
                    qselect_time(arena, window.until));
    struct lines lines = lines_of(arena, agent);

    FOR_EACH (line, lines) {
        const char *output;
        struct texts ids;

        if (ask_ids(line, select, &ids, err) < 0)
            return -1;
        if (ids.count > MOST_RECALLED && window.until - window.since > SECOND_MS)
            return fail(err, ERROR_TOO_LARGE,
                        "it has over %d jobs in one window, so that is narrowed", MOST_RECALLED);
        if (act_on(line, "qstat -E -x -f -t", ids, &output, err) < 0)
            return -1;
        pbs_read_direct(arena, line->flavour, stanzas_read(arena, output, "Job Id: "), ids, runs);
    }
    return 0;
}

/* Whether a survey needs what servers say of themselves: to tell two apart, or for
 * a default queue. */
static bool needs_names(struct arena *arena, struct offers offers, struct lines lines)
{
    FOR_EACH (offer, offers)
        if (!*pbs_queue_of(arena, offer))
            return true;
    return lines.count > 1;
}

/* Offers can name one server in two ways, and its nodes must count once. */
static int add_server(const struct line *line, bool by_name, const struct listing *listing,
                      struct pbs_servers *servers, struct error *err)
{
    struct pbs_server server = { .stanza = { "the server", "" } };

    if (by_name && ask_name(line, &server.stanza, err) < 0)
        return -1;
    LIST_ADD(line->arena, server.addresses, line->address);
    FOR_EACH (known, *servers) {
        if (text_equal(known->stanza.name, server.stanza.name)) {
            LIST_ADD(line->arena, known->addresses, line->address);
            return 0;
        }
    }
    if (ask_contents(line, listing->answers, &server, err) < 0)
        return -1;
    LIST_ADD(line->arena, *servers, server);
    return 0;
}

static void set_aside(struct arena *arena, const struct pbs_server *server, struct texts ids)
{
    FOR_EACH (id, ids) {
        struct pbs_job *job = pbs_find_job(arena, server, *id);

        if (job)
            job->contends = false;
    }
}

int pbs_survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
               struct texts blocked, struct survey *survey, struct error *err)
{
    struct lines lines = lines_of(arena, agent);
    struct pbs_servers servers = { 0 };

    FOR_EACH (line, lines)
        if (add_server(line, needs_names(arena, survey->offers, lines), listing, &servers, err) < 0)
            return -1;
    FOR_EACH (server, servers) {
        if (texts_have(server->addresses, ""))
            set_aside(arena, server, blocked);
        pbs_fill_survey(arena, server, user_name(arena), survey);
    }
    return 0;
}

int pbs_submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
               const char **id, struct error *err)
{
    const struct flavour *flavour = agent->scheduler->variant;
    struct process qsub = {
        .argv = text_words(arena, flavour->submit, " "),
        .environment = scheduler_environment(arena, &agent->profile),
        .folder = path_join(arena, launch->folder, "work"), /* becomes $PBS_O_WORKDIR */
    };
    struct process_result result;

    LIST_ADD(arena, qsub.argv, launch->batch_path);
    if (process_run(arena, &qsub, SCHEDULER_TIMEOUT_MS, &result, err) < 0)
        return -1;
    return pbs_read_qsub(arena, &result, id, err);
}

int pbs_cancel(struct arena *arena, const struct agent *agent, const char *tag, struct error *err)
{
    struct lines lines = lines_of(arena, agent);
    int result = 0;

    FOR_EACH (line, lines) {
        const char *output, *select = text_format(arena, "%s -N " BATCH_NAME_PREFIX "%s",
                                                  line->flavour->select_live, tag);
        struct texts ids;

        if (ask_ids(line, select, &ids, err) < 0 || act_on(line, "qdel", ids, &output, err) < 0)
            result = -1;
    }
    return result;
}

/* For a task that is its whole array, which takes one connection however many tasks it has. */
static const char *id_to_delete(struct arena *arena, const char *id)
{
    const char *end = strchr(id, ']');

    return end ? text_format(arena, "%s[%s", text_until(arena, id, "["), end) : id;
}

int pbs_cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                      struct error *err)
{
    struct lines lines = lines_of(arena, agent);
    int result = 0;

    FOR_EACH (line, lines) {
        struct texts ids = { 0 };
        const char *output;

        FOR_EACH (job, jobs)
            if (text_equal(job->server, line->address) && ids.count < MOST_DELETED)
                texts_add_once(arena, &ids, id_to_delete(arena, job->id));
        if (act_on(line, "qdel", ids, &output, err) < 0)
            result = -1;
    }
    return result;
}
