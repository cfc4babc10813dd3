/* The commands of berth-server. Each has a file in this folder and a row in main.c. */
#ifndef SERVER_COMMANDS_COMMANDS_H
#define SERVER_COMMANDS_COMMANDS_H

#include "berth/cmdline/command.h"
#include "db/pool.h"

extern const struct command serve_command, invite_command, backup_command, restore_command;

/* Where a lab is kept. These are the settings of `invite`, `backup` and `restore`. */
struct server_location {
    const char *dir;
    const char *database; /* NULL for the private database in DIR */
    const char *store;    /* NULL for DIR/store */
};

extern const struct flag location_flags[], location_and_store_flags[];

int require_dir(const char *dir, struct error *err);

/* Opens the lab's database. It does not start a private database. */
int location_open(struct arena *arena, const struct server_location *location, struct db **db,
                  struct error *err);

#endif
