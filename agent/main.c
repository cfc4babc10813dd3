/* berth-agent: its table of commands. The long-running agent itself is commands/run.c. */
#include "commands/commands.h"
#include "scheduler/local/supervisor.h"

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {
        &join_command,      &start_command,
        &stop_command,      &status_command,
        &autostart_command, &check_command,
        &offers_command,    &confirm_command,
        &revive_command,    &serve_job_command,
        &run_command,       &supervise_command,
        &setup_command,     NULL,
    };
    static const struct program program = {
        "berth-agent",
        "Connects one account on a cluster to the lab's Berth server.",
        commands,
    };

    arena_tune_heap();
    return program_main(&program, argc, argv);
}
