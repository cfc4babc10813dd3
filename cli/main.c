/* The CLI. Each command is a row of this table, in the order of `berth --help`. */
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "cmdline/foreign_aliases.h"
#include "cmdline/suggest.h"
#include "commands/commands.h"
#include "kaldi/launch.h"
#include "output/terminal.h"
#include "spawn/restart_agents.h"

// clang-format off
static const struct command *const commands[] = {
    &submit_command,
    &run_command,
    &shell_command,
    &rerun_command,
    &continue_command,
    &init_command,
    &inspect_command,

    &ls_command,
    &show_command,
    &why_command,
    &logs_command,
    &wait_command,
    &history_command,
    &web_command,

    &cancel_command,
    &hold_command,
    &release_command,
    &update_command,

    &get_command,
    &compare_command,
    &du_command,
    &clean_command,
    &purge_command,

    &env_ls_command,
    &env_build_command,
    &env_log_command,
    &env_rm_command,
    &prepare_command,
    &data_push_command,
    &data_add_command,
    &data_ls_command,
    &data_set_command,
    &data_rm_command,

    &clusters_command,
    &credits_command,
    &usage_command,
    &ledger_command,
    &rate_command,
    &budget_command,
    &grant_command,
    &accept_command,

    &sbatch_command,
    &qsub_command,
    &kaldi_command,
    &status_command,

    &login_command,
    &connect_command,
    &doctor_command,
    &logout_command,
    &confirm_command,
    &key_command,
    &user_set_command,
    &user_invite_command,
    &agent_add_command,
    &agent_ls_command,
    &agent_revoke_command,

    &user_add_command,
    &user_ls_command,
    &user_disable_command,
    &audit_command,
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

static const struct heading headings[] = {
    { "Sending jobs", &submit_command },
    { "Following jobs", &ls_command },
    { "Changing jobs", &cancel_command },
    { "Results and disk space", &get_command },
    { "Environments and data", &env_ls_command },
    { "Clusters and spending", &clusters_command },
    { "For scripts and workflow tools", &sbatch_command },
    { "Your login and agents", &login_command },
    { "Running the lab", &user_add_command },
    { 0 },
};
// clang-format on

static const struct program program = {
    .name = "berth",
    .summary = "One door to all of the lab's clusters: a job goes where GPUs are free.",
    .commands = commands,
    .suggest = suggest,
    .foreign_aliases = foreign_aliases,
    .headings = headings,
};

/* A link named berth-cancel is `berth cancel`, since Snakemake runs its --cluster-cancel without a
 * shell, as one word. */
static int run_as_cancel(int argc, char **argv)
{
    struct arena arena = { 0 };
    struct texts words = { 0 };

    texts_add_all(&arena, &words, TEXTS(argv[0], "cancel"));
    texts_add_all(&arena, &words, (struct texts){ (const char **)argv + 1, argc - 1 });
    int status = program_main(&program, (int)words.count, (char **)words.items);

    arena_free(&arena);
    return status;
}

int main(int argc, char **argv)
{
    restart_dead_agents();
    if (argc > 0 && kaldi_is_link(argv[0]))
        return kaldi_launch(argv[0], (struct texts){ (const char **)argv + 1, argc - 1 });
    arena_tune_heap();
    log_wrap_at(output_width(stderr));
    if (argc > 0 && text_equal(path_base(argv[0]), "berth-cancel"))
        return run_as_cancel(argc, argv);
    return program_main(&program, argc, argv);
}
