/* Starting and running the server: its settings, the lock on its folder, and its main function. */
#ifndef SERVER_COMMANDS_SERVER_H
#define SERVER_COMMANDS_SERVER_H

#include "berth/cmdline/command.h"
#include "notify/mail.h"

struct server_settings {
    const char *dir, *listen, *url, *database, *store, *cert, *key;
    int64_t keep_files_s, keep_logs_s, silence_s;
    int64_t connections, quota_mib;
    bool forget_secrets;
    struct mailer mailer;
};

/* Makes DIR if need be, and locks it until the arena is freed. ERROR_CONFLICT if another
 * berth-server has locked it. */
int server_lock(struct arena *arena, const char *dir, struct error *err);

/* Puts the server together, and runs it until SIGTERM or SIGINT. */
int serve(struct arena *arena, const struct server_settings *settings, struct error *err);

#endif
