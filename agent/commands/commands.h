/* The commands of berth-agent, and the helpers that they share. */
#ifndef AGENT_COMMANDS_COMMANDS_H
#define AGENT_COMMANDS_COMMANDS_H

#include "berth/cmdline/command.h"
#include "config/agent.h"

extern const struct command join_command, run_command, start_command, stop_command, status_command,
    check_command, offers_command, autostart_command, revive_command, serve_job_command,
    confirm_command, setup_command;

/* The settings of every command start with this. */
struct dir_settings {
    const char *dir;
};

// clang-format off
#define DIR_FLAG { "--dir", "DIR", parse_text, 0, "the agent's folder (~/.berth-agent)" }
// clang-format on

/* "berth-agent COMMAND", with --dir if the user gave one. */
const char *command_hint(const struct invocation *call, const char *command);

/* Takes a survey, sends it to the server, and prints what is free on each offer. */
int check_cluster(struct arena *arena, const struct agent *agent, struct error *err);

/* Fails unless the profile has an offer. If the profile names an account, some offer must accept
 * it. */
int check_offers(struct arena *arena, const struct profile *profile, struct error *err);

/* Makes work_dir private, and tests that symbolic links can be made in it, as the gate needs. */
int check_work_dir(struct arena *arena, const struct agent *agent, struct error *err);

#endif
