/* To add a command, define it in a file of this folder, declare it here, and list it in main.c. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "berth/cmdline/command.h"

extern const struct command submit_command, sbatch_command, qsub_command, hold_command,
    release_command, update_command, run_command, prepare_command, inspect_command, get_command,
    compare_command, ls_command, show_command, logs_command, wait_command, cancel_command,
    clusters_command, history_command, credits_command, grant_command, rate_command, ledger_command,
    login_command, user_add_command, user_ls_command, user_invite_command, user_disable_command,
    agent_add_command, agent_ls_command, agent_revoke_command;
extern const struct command connect_command, doctor_command;
extern const struct command env_ls_command, env_build_command, env_log_command, env_rm_command;
extern const struct command kaldi_command, key_command, init_command;
extern const struct command data_push_command, data_add_command, data_ls_command, data_set_command,
    data_rm_command;
extern const struct command budget_command, accept_command, usage_command;
extern const struct command web_command, du_command, clean_command;
extern const struct command recovery_command, recovery_release_command, recovery_give_up_command;
extern const struct command logout_command, audit_command, confirm_command, purge_command;

extern const struct command why_command, rerun_command, continue_command, shell_command,
    status_command;

extern const struct command user_set_command, webhook_add_command, webhook_ls_command,
    webhook_set_command, webhook_test_command, webhook_rm_command, metrics_token_command,
    metrics_revoke_command;

/* In a command's file, `struct settings` is what its flags fill in. */
#define AT(member) offsetof(struct settings, member)

#endif
