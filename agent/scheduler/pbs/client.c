#include "scheduler/pbs/client.h"

#include <string.h>

#include "scheduler/command.h"
#include "scheduler/pbs/jobs.h"

struct pbs_client pbs_client_for(struct arena *arena, const struct agent *agent,
                                 const char *address)
{
    return (struct pbs_client){ arena, profile_for_queries(arena, &agent->profile),
                                agent->scheduler->variant, text_or(process_account(arena), "?"),
                                address };
}

struct pbs_clients pbs_clients_of(struct arena *arena, const struct agent *agent)
{
    struct texts addresses = { 0 };
    struct pbs_clients clients = { 0 };

    FOR_EACH (offer, agent->profile.offers)
        texts_add_once(arena, &addresses, pbs_address_of(offer));
    FOR_EACH (address, addresses)
        LIST_ADD(arena, clients, pbs_client_for(arena, agent, *address));
    return clients;
}

static struct texts words_of(const struct pbs_client *client, const char *command,
                             const char *prefix)
{
    if (*client->address)
        command = text_format(client->arena, "%s %s%s", command, prefix, client->address);
    return text_words(client->arena, command, " ");
}

int pbs_ask(const struct pbs_client *client, const char *command, const char *prefix,
            const char **output, struct error *err)
{
    return scheduler_ask(client->arena, client->profile, words_of(client, command, prefix), output,
                         err);
}

static int run(const struct pbs_client *client, struct texts argv, struct stanza_reader reader,
               bool ignores_ended_jobs, struct error *err)
{
    struct line_reader lines = { reader.take ? stanza_reader_add : NULL, &reader };
    struct process_result result;
    int outcome = scheduler_stream(client->arena, client->profile, argv, lines, &result, err);

    stanza_reader_end(&reader);
    if (outcome < 0)
        return -1;
    if (result.status != 0 && !(ignores_ended_jobs && pbs_jobs_had_ended(result.status)))
        return fail(err, ERROR_UNAVAILABLE, "%s",
                    scheduler_error_text(client->arena, argv.items[0], &result));
    return 0;
}

int pbs_ask_stanzas(const struct pbs_client *client, const char *command, const char *prefix,
                    struct stanza_reader reader, struct error *err)
{
    return run(client, words_of(client, command, prefix), reader, false, err);
}

int pbs_ask_ids(const struct pbs_client *client, const char *select, struct texts *ids,
                struct error *err)
{
    const char *command = text_format(client->arena, "%s -u %s", select, client->user);
    const char *output;

    if (pbs_ask(client, command, "-q @", &output, err) < 0)
        return -1;
    *ids = pbs_read_ids(client->arena, output);
    return 0;
}

int pbs_ask_nodes(const struct pbs_client *client, struct pbs_server *server, struct error *err)
{
    return pbs_ask_stanzas(client, client->variant->show_nodes, "-s ",
                           (struct stanza_reader){ "", pbs_add_node, server }, err);
}

int pbs_act_on(const struct pbs_client *client, const char *command, struct texts ids,
               struct stanza_reader reader, struct error *err)
{
    struct arena *arena = client->arena;
    struct texts argv = text_words(arena, command, " ");

    FOR_EACH (id, ids)
        LIST_ADD(arena, argv,
                 *client->address && !strchr(*id, '@')
                     ? text_format(arena, "%s@%s", *id, client->address)
                     : *id);
    return ids.count > 0 ? run(client, argv, reader, true, err) : 0;
}
