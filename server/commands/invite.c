/* `berth-server invite`: makes an invite directly in the database, without a login. */
#include <stdio.h>

#include "commands/commands.h"
#include "db/migrate.h"
#include "store/audit.h"
#include "store/users.h"

static int make_invite(struct tx *tx, void *name_then_invite, struct error *err)
{
    const char **text = name_then_invite;
    struct audit_entry entry = { .via = "server", .action = "user invite", .target = *text };

    if (store_require_current(tx, err) < 0 || store_user_find(tx, *text, &entry.owner_id, err) < 0
        || store_user_invite(tx, *text, false, text, err) < 0)
        return -1;
    return store_audit_add(tx, &entry, err);
}

static int invite(struct invocation *call, struct error *err)
{
    const char *text = call->args.items[0];
    struct db *db;

    if (location_open(call->arena, call->settings, &db, err) < 0)
        return -1;
    if (db_transaction(db, call->arena, make_invite, &text, err) < 0)
        return err->kind == ERROR_UNAVAILABLE ? fail_within(err, "start berth-server first") : -1;
    puts(text);
    return 0;
}

const struct command invite_command = {
    .name = "invite",
    .arguments = "NAME",
    .summary = "Print a new invite for a user, such as a locked-out admin",
    .example = "berth-server invite admin --dir /var/lib/berth",
    .min_args = 1,
    .max_args = 1,
    .flags = location_flags,
    .settings_size = sizeof(struct server_location),
    .run = invite,
};
