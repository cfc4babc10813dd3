/* Runs the commands that discover, survey, submit and cancel, for TORQUE and PBS Pro alike.
 * listing.c runs those that list the account's jobs, and the other files here parse the output. */
#include "scheduler/pbs/pbs.h"

#include <string.h>

#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "scheduler/command.h"
#include "scheduler/pbs/client.h"
#include "scheduler/pbs/direct.h"
#include "scheduler/pbs/offers.h"
#include "scheduler/pbs/qsub.h"

#define MOST_DELETED 100 /* direct jobs that one qdel is given */

struct pbs_servers {
    LIST_OF(struct pbs_server);
};

bool pbs_recognise(struct arena *arena, const struct agent *agent)
{
    const struct pbs_variant *variant = agent->scheduler->variant;
    struct process_result result;
    struct error ignored;

    return scheduler_run(arena, &agent->profile, TEXTS("qstat", "--version"), &result, &ignored)
               == 0
           && strstr(text_format(arena, "\n%s\n%s", result.out, result.errors),
                     variant->version_mark);
}

static void keep_settings(void *context, struct arena *scratch, const struct stanza *stanza)
{
    struct pbs_server *server = context;

    if (!server->stanza.name)
        server->stanza = stanza_copy(server->arena, stanza);
}

static int ask_settings(const struct pbs_client *client, struct pbs_server *server,
                        struct error *err)
{
    if (pbs_ask_stanzas(client, "qstat -Bf", "",
                        (struct stanza_reader){ "Server: ", keep_settings, server }, err)
        < 0)
        return -1;
    return server->stanza.name ? 0 : fail(err, ERROR_UNAVAILABLE, "qstat -Bf describes no server");
}

static int ask_queues_and_nodes(const struct pbs_client *client, struct pbs_server *server,
                                struct error *err)
{
    if (pbs_ask_stanzas(client, "qstat -Qf", "@",
                        (struct stanza_reader){ "Queue: ", pbs_add_queue, server }, err)
            < 0
        || pbs_ask_nodes(client, server, err) < 0)
        return -1;
    if (server->nodes.count == 0 || server->queues.count == 0)
        return fail(err, ERROR_UNAVAILABLE, "%s lists no nodes or no queues",
                    text_or(server->stanza.name, "the server"));
    return 0;
}

int pbs_discover(struct arena *arena, struct agent *agent, struct error *err)
{
    struct pbs_client client = pbs_client_for(arena, agent, "");
    struct pbs_user user = { client.user, scheduler_groups(arena) };
    struct pbs_server server = pbs_server_make(arena, client.variant);

    if (ask_settings(&client, &server, err) < 0 || ask_queues_and_nodes(&client, &server, err) < 0)
        return -1;
    agent->profile.cluster_id = server.stanza.name;
    agent->profile.offers = pbs_discover_offers(arena, &server, &user);
    return 0;
}

int pbs_describe_nodes(struct arena *arena, const struct agent *agent, struct node_infos *nodes,
                       struct error *err)
{
    struct arena scratch = { 0 };
    struct pbs_clients clients = pbs_clients_of(&scratch, agent);
    int result = 0;

    FOR_EACH (client, clients) {
        struct pbs_server server = pbs_server_make(&scratch, client->variant);

        result = pbs_ask_nodes(client, &server, err);
        if (result < 0)
            break;
        pbs_read_node_infos(arena, &server, nodes);
    }
    arena_free(&scratch);
    return result;
}

/* Whether a survey must always run `qstat -Bf`: to tell two servers apart by name, or to learn the
 * default queue. */
static bool needs_settings(struct arena *arena, struct offers offers, struct pbs_clients clients)
{
    FOR_EACH (offer, offers)
        if (!*pbs_queue_of(arena, offer))
            return true;
    return clients.count > 1;
}

/* Reuses the load that the listing has summed, unless there are BLOCKED jobs, which that sum did
 * not leave out. */
static int ask_load(const struct pbs_client *client, const struct pbs_loads *listed,
                    struct name_map blocked, struct pbs_server *server, struct error *err)
{
    if (listed && json_object_size(blocked.numbers) == 0) {
        FOR_EACH (known, *listed) {
            if (text_equal(known->address, client->address)) {
                server->load = &known->load;
                return 0;
            }
        }
    }
    struct pbs_load *load = arena_alloc(client->arena, sizeof *load);

    *load = pbs_load_make(client->arena, client->variant, client->user);
    load->blocked = blocked;
    server->load = load;
    return pbs_ask_stanzas(client, client->variant->show_all, "@",
                           (struct stanza_reader){ "Job Id: ", pbs_add_job, load }, err);
}

/* Offers can name one server in two ways, and its nodes must count once. */
static int add_server(const struct pbs_client *client, bool with_settings,
                      const struct listing *listing, struct name_map blocked,
                      struct pbs_servers *servers, struct error *err)
{
    struct pbs_server server = pbs_server_make(client->arena, client->variant);

    if (with_settings && ask_settings(client, &server, err) < 0)
        return -1;
    LIST_ADD(client->arena, server.addresses, client->address);
    FOR_EACH (known, *servers) {
        if (text_equal(known->stanza.name, server.stanza.name)) {
            LIST_ADD(client->arena, known->addresses, client->address);
            return 0;
        }
    }
    if (ask_load(client, listing->for_survey, *client->address ? (struct name_map){ 0 } : blocked,
                 &server, err)
            < 0
        || ask_queues_and_nodes(client, &server, err) < 0
        || (!with_settings && pbs_may_hide_jobs(&server) && ask_settings(client, &server, err) < 0))
        return -1;
    LIST_ADD(client->arena, *servers, server);
    return 0;
}

int pbs_survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
               struct name_map blocked, struct survey *survey, struct error *err)
{
    struct arena scratch = { 0 };
    struct pbs_clients clients = pbs_clients_of(&scratch, agent);
    bool with_settings = needs_settings(&scratch, survey->offers, clients);
    struct pbs_servers servers = { 0 };
    int result = 0;

    for (size_t i = 0; result == 0 && i < clients.count; i++)
        result = add_server(&clients.items[i], with_settings, listing, blocked, &servers, err);
    for (size_t i = 0; result == 0 && i < servers.count; i++)
        pbs_fill_survey(arena, &servers.items[i], survey);
    arena_free(&scratch);
    return result;
}

int pbs_submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
               const char **id, struct error *err)
{
    const struct pbs_variant *variant = agent->scheduler->variant;
    struct process qsub = {
        .argv = text_words(arena, variant->submit, " "),
        .environment = scheduler_environment(arena, &agent->profile),
        .folder = path_join(arena, launch->folder, "work"), /* becomes $PBS_O_WORKDIR */
    };
    struct process_result result;

    LIST_ADD(arena, qsub.argv, launch->batch_path);
    if (process_run(arena, &qsub, SCHEDULER_TIMEOUT_MS, &result, err) < 0)
        return -1;
    return pbs_read_qsub(arena, variant, &result, id, err);
}

static int delete_jobs(const struct pbs_client *client, struct texts ids, struct error *err)
{
    return pbs_act_on(client, "qdel", ids, (struct stanza_reader){ 0 }, err);
}

int pbs_cancel(struct arena *arena, const struct agent *agent, const char *tag, struct error *err)
{
    struct pbs_clients clients = pbs_clients_of(arena, agent);
    int result = 0;

    FOR_EACH (client, clients) {
        const char *select =
            text_format(arena, "%s -N " BATCH_NAME_PREFIX "%s", client->variant->select_live, tag);
        struct texts ids;

        if (pbs_ask_ids(client, select, &ids, err) < 0 || delete_jobs(client, ids, err) < 0)
            result = -1;
    }
    return result;
}

/* For a task of an array, the id of the whole array. Deleting that takes one connection, however
 * many tasks it has. */
static const char *id_to_delete(struct arena *arena, const char *id)
{
    const char *end = strchr(id, ']');

    return end ? text_format(arena, "%s[%s", text_until(arena, id, "["), end) : id;
}

/* The address of the job's server. A job without that address is on the only server, or else on the
 * server that its id names. */
static const char *address_of(const struct direct_job *job, struct pbs_clients clients)
{
    return text_or(job->server, clients.count == 1 ? clients.items[0].address : "");
}

int pbs_cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                      struct error *err)
{
    struct pbs_clients clients = pbs_clients_of(arena, agent);
    struct texts addresses = { 0 };
    int result = 0;

    FOR_EACH (job, jobs)
        texts_add_once(arena, &addresses, address_of(job, clients));
    FOR_EACH (address, addresses) {
        struct pbs_client client = pbs_client_for(arena, agent, *address);
        struct texts ids = { 0 };

        FOR_EACH (job, jobs)
            if (text_equal(address_of(job, clients), *address) && ids.count < MOST_DELETED)
                texts_add_once(arena, &ids, id_to_delete(arena, job->id));
        if (delete_jobs(&client, ids, err) < 0)
            result = -1;
    }
    return result;
}
