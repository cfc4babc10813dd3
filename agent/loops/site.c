/* The site loop: tells the lab which cluster this is, and the part of the profile that describes
 * the site (profile/site_profile.h). It does so whenever the profile is loaded anew, which the
 * discovery causes at least once an hour. */
#include <stdio.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "berth/wire/sites.h"
#include "loops/loop.h"
#include "profile/site_profile.h"

struct site_state {
    char sent_version[DIGEST_LENGTH + 1]; /* of the profile */
};

int site_report_send(struct arena *arena, const struct agent *agent, struct client *client,
                     struct error *err)
{
    struct site_report report = { agent->profile.cluster_id };

    if (agent->profile_text && !agent->profile.no_publish
        && site_profile_extract(arena, agent->profile_text, &report.profile, err) < 0)
        log_event(LOG_WARNING, NO_FIELDS, "the profile is not published: %s", err->text);
    struct call call = { "POST", "/v1/agent/site",
                         record_to_json(arena, &site_report_schema, &report) };

    return client_call(client, arena, &call, err);
}

static int64_t report_when_changed(struct worker *worker, struct arena *arena, struct error *err)
{
    const char *version = worker->agent->profile_version;
    struct site_state *state = worker->memory;

    if (text_equal(state->sent_version, version)
        || !shared_state_has(worker->shared, SHARED_ORDERS))
        return UNTIL_WOKEN;
    if (site_report_send(arena, worker->agent, worker->client, err) < 0)
        return -1;
    snprintf(state->sent_version, sizeof state->sent_version, "%s", version);
    return UNTIL_WOKEN;
}

const struct loop site_loop = { "site", sizeof(struct site_state), report_when_changed };
