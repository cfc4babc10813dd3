/* The steps of `berth-agent join`, which `berth-agent setup` takes too. */
#ifndef AGENT_COMMANDS_JOIN_H
#define AGENT_COMMANDS_JOIN_H

#include "berth/net/invite.h"
#include "config/agent.h"

struct join_settings {
    const char *dir, *scheduler, *work_dir, *preset, *account;
    struct texts serves, signers;
    int64_t poll_s;
    bool no_import;
    const char *inherited; /* YAML to start from, as from a preset; or NULL */
};

/* An invite works only once, so this has every check that needs none. It loads the agent's profile,
 * or discovers a new one. The agent's folder must exist. */
int join_prepare(struct arena *arena, const struct join_settings *settings, struct agent *agent,
                 struct error *err);

/* Trades the invite for the agent's identity, and saves that. */
int join_redeem(struct arena *arena, const struct invite *invite, struct agent *agent,
                struct login_result *login, struct error *err);

/* Saves a new profile, and shows what the cluster offers. */
int join_finish(struct arena *arena, const struct join_settings *settings, struct agent *agent,
                struct error *err);

#endif
