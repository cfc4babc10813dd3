/* `berth-server` without a command: the flags of the server, which server.c runs. */
#include "berth/base/limits.h"
#include "berth/wire/notify.h"
#include "commands/commands.h"
#include "commands/server.h"

#define AT(member) offsetof(struct server_settings, member)

static int parse_sender(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_email(text, err) < 0 ? -1 : parse_text(arena, text, out, err);
}

static int parse_domains(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!text_made_of(text, LETTERS DIGITS ".-, "))
        return fail(err, ERROR_INVALID, "'%.80s' is not a domain, such as example.edu", text);
    return parse_names(arena, text, out, err);
}

static int parse_connections(struct arena *arena, const char *text, void *out, struct error *err)
{
    int64_t *count = out;

    if (!read_integer(text, count) || *count < 64 || *count > 100000)
        return fail(err, ERROR_INVALID, "'%.80s' is not a number from 64 to 100000", text);
    return 0;
}

static int run_server(struct invocation *call, struct error *err)
{
    const struct server_settings *settings = call->settings;

    if (!settings->cert != !settings->key)
        return fail(err, ERROR_USAGE, "--cert and --key go together");
    return require_dir(settings->dir, err) < 0 ? -1 : serve(call->arena, settings, err);
}

const struct command serve_command = {
    .name = "",
    .summary = "Serve a lab, in the foreground",
    .details = "The first start writes the admin's invite to DIR/admin.invite.",
    .example = "berth-server --dir /var/lib/berth --url https://berth.example.org:8443",
    .flags =
        (const struct flag[]){
            { "--dir", "DIR", parse_text, AT(dir),
              "the folder for its keys and its private database" },
            { "--listen", "HOST:PORT", parse_text, AT(listen), "where it listens (0.0.0.0:8443)" },
            { "--url", "URL[,URL]", parse_text, AT(url),
              "the address in invites (this host's), or each server's" },
            { "--database", "URL", parse_text, AT(database),
              "an existing PostgreSQL database to use" },
            { "--store", "DIR|URL", parse_text, AT(store),
              "a folder or s3://BUCKET[/PREFIX] for files and logs (DIR/store)" },
            { "--cert", "FILE", parse_text, AT(cert), "a certificate chain, in place of its own" },
            { "--key", "FILE", parse_text, AT(key), "that certificate's key" },
            { "--forget-secrets", NULL, NULL, AT(forget_secrets),
              "start although DIR/secrets.key is lost, and lose what it encrypted" },
            { "--keep-files", "TIME", parse_interval, AT(keep_files_s),
              "delete a job's snapshot and returned files this long after it ends (never)" },
            { "--quota", "SIZE", parse_mib, AT(quota_mib),
              "how much of those files is kept for one member (100G)" },
            { "--keep-logs", "TIME", parse_interval, AT(keep_logs_s),
              "delete a job's log this long after it ends (never)" },
            { "--connections", "N", parse_connections, AT(connections),
              "the most open connections; a member gets an eighth (4000)" },
            { "--sendmail", "PROGRAM", parse_text, AT(mailer.sendmail),
              "what sends its mail (sendmail)" },
            { "--mail-from", "ADDRESS", parse_sender, AT(mailer.from),
              "the sender of that mail (berth@HOST)" },
            { "--mail-domain", "A[,B]", parse_domains, AT(mailer.domains),
              "write only to addresses at these domains" },
            { "--silent-after", "TIME", parse_interval, AT(silence_s),
              "notify when an agent has been offline this long (10m)" },
            { 0 },
        },
    .settings_size = sizeof(struct server_settings),
    .defaults = &(struct server_settings){ .listen = "0.0.0.0:8443",

                                           .quota_mib = 100 * GIB / MIB,
                                           .connections = 4000,
                                           .silence_s = 600 },
    .run = run_server,
};
