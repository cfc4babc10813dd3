#ifndef SERVER_SERVE_H
#define SERVER_SERVE_H

#include "berth/command.h"
#include "notify/mail.h"

struct server_settings {
    const char *dir, *listen, *url, *database, *cert, *key;
    int64_t keep_files_s, keep_logs_s, silence_s;
    int64_t connections, quota_mib;
    struct mailer mailer;
};

/* Puts the server together, and runs it until SIGTERM or SIGINT. */
int serve(struct arena *arena, const struct server_settings *settings, struct error *err);

#endif
