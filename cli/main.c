/* The CLI. Each command is a row of this table, in the order of `berth --help`. */
#include "cmdline/foreign_aliases.h"
#include "cmdline/suggest.h"
#include "commands/commands.h"
#include "kaldi/launch.h"
#include "spawn/restart_agents.h"

int main(int argc, char **argv)
{
    // clang-format off
    static const struct command *const commands[] = {
        &submit_command,
        &run_command,
        &sbatch_command,
        &qsub_command,
        &rerun_command,
        &continue_command,
        &shell_command,
        &prepare_command,
        &env_ls_command,
        &env_build_command,
        &env_log_command,
        &env_rm_command,
        &kaldi_command,
        &inspect_command,
        &init_command,
        &ls_command,
        &show_command,
        &why_command,
        &logs_command,
        &get_command,
        &compare_command,
        &wait_command,
        &cancel_command,
        &hold_command,
        &release_command,
        &update_command,
        &purge_command,
        &data_push_command,
        &data_add_command,
        &data_ls_command,
        &data_set_command,
        &data_rm_command,
        &du_command,
        &clean_command,
        &clusters_command,
        &history_command,
        &credits_command,
        &grant_command,
        &rate_command,
        &budget_command,
        &accept_command,
        &ledger_command,
        &usage_command,
        &web_command,
        &login_command,
        &connect_command,
        &logout_command,
        &confirm_command,
        &doctor_command,
        &key_command,
        &user_add_command,
        &user_ls_command,
        &user_set_command,
        &user_invite_command,
        &user_disable_command,
        &audit_command,
        &agent_add_command,
        &agent_ls_command,
        &agent_revoke_command,
        &recovery_command,
        &recovery_release_command,
        &recovery_give_up_command,
        &webhook_add_command,
        &webhook_ls_command,
        &webhook_set_command,
        &webhook_test_command,
        &webhook_rm_command,
        &metrics_token_command,
        &metrics_revoke_command,
        NULL,
    };
    // clang-format on
    static const struct program program = {
        "berth",         "One door to all of the lab's clusters: a job goes where GPUs are free.",
        commands,        suggest,
        foreign_aliases,
    };

    restart_dead_agents();
    if (argc > 0 && kaldi_is_link(argv[0]))
        return kaldi_launch(argv[0], (struct texts){ (const char **)argv + 1, argc - 1 });
    arena_tune_heap();
    return program_main(&program, argc, argv);
}
