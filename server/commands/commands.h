/* A command is a file here and a row in main.c. */
#ifndef SERVER_COMMANDS_COMMANDS_H
#define SERVER_COMMANDS_COMMANDS_H

#include "berth/cmdline/command.h"
#include "db/pool.h"

extern const struct command serve_command, invite_command, backup_command, restore_command;

/* Where a lab is kept: the settings of the commands that work beside the server. */
struct premises {
    const char *dir;
    const char *database; /* NULL for the private one in DIR */
    const char *store;    /* NULL for the folder in DIR */
};

extern const struct flag premises_flags[], premises_and_store_flags[];

int require_dir(const char *dir, struct error *err);

/* The database, which must be running. */
int premises_open(struct arena *arena, const struct premises *premises, struct db **db,
                  struct error *err);

#endif
