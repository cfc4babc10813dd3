#include "commands/commands.h"

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {
        &serve_command, &invite_command, &backup_command, &restore_command, NULL,
    };
    static const struct program program = { "berth-server", NULL, commands };

    arena_tune_heap();
    return program_main(&program, argc, argv);
}
