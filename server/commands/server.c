#include "commands/server.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/routes.h"
#include "api/visibility.h"
#include "berth/base/limits.h"
#include "berth/net/address.h"
#include "berth/net/invite.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/private.h"
#include "commands/store_check.h"
#include "commands/systemd.h"
#include "db/migrate.h"
#include "db/postgres.h"
#include "http/certificate.h"
#include "http/transport.h"
#include "loops/table.h"
#include "notify/webhook.h"
#include "store/object_mark.h"
#include "store/receivers.h"
#include "store/upgrade.h"
#include "store/users.h"
#include "store/vault.h"

#define TICK_S 2
#define OWN_FILES 200 /* open files for the database, webhooks, and sockets that are closing */

struct server {
    const struct server_settings *settings;
    struct listener listener;
    const char *host_name;
    struct texts addresses; /* the URLs of the lab's servers, without "https://" */
    struct own_certificate certificate;
    struct transport *transport;
    struct postgres *postgres; /* NULL with --database */
    struct object_store objects;
    bool is_store_new;
    struct service service;
    struct mailer mailer;
    struct loop_context loops;
    const char *first_invite;
};

int server_lock(struct arena *arena, const char *dir, struct error *err)
{
    if (folder_make(arena, dir, 0700, err) < 0 || private_close_folder(dir, err) < 0)
        return -1;
    int fd = file_open(arena, path_join(arena, dir, "lock"), O_RDWR | O_CREAT, 0600, err);

    if (fd >= 0 && !file_try_lock(fd, 0))
        return fail(err, ERROR_CONFLICT, "another berth-server (pid %d) is using %s",
                    (int)file_lock_holder(fd, 0), dir);
    return MIN(fd, 0);
}

static int choose_address(struct arena *arena, struct server *server, struct error *err)
{
    const struct listener *listener = &server->listener;
    const char *url = server->settings->url;
    char *host_name = arena_alloc(arena, HOST_NAME_MAX + 1);

    server->host_name =
        gethostname(host_name, HOST_NAME_MAX) == 0 && *host_name ? host_name : "localhost";
    if (!url) {
        LIST_ADD(arena, server->addresses,
                 text_format(arena, "%s:%d",
                             listener->everywhere ? server->host_name : listener->host,
                             listener->port));
        return 0;
    }
    return addresses_read(arena, url, &server->addresses, err) < 0 ? fail_within(err, "--url") : 0;
}

/* Logs a note if no address names the port that the server listens on. That is correct behind a
 * proxy, and otherwise a mistake that makes every invite unusable. */
static void note_other_port(struct arena *arena, const struct server *server)
{
    const char *port = format_integer(arena, server->listener.port);

    FOR_EACH (address, server->addresses)
        if (text_equal(address_port(arena, *address), port))
            return;
    log_line("it listens on port %d, which --url does not name; have that address forwarded here, "
             "or change the port with --listen",
             server->listener.port);
}

static struct texts host_names(struct arena *arena, const struct server *server)
{
    struct texts hosts = { 0 };

    FOR_EACH (address, server->addresses)
        LIST_ADD(arena, hosts, address_host(arena, *address));
    texts_add_all(arena, &hosts, TEXTS(server->host_name, "localhost", "127.0.0.1", "::1"));
    return hosts;
}

static int open_database(struct arena *arena, struct server *server, struct error *err)
{
    const char *dir = server->settings->dir, *url = server->settings->database;

    if (!url
        && (postgres_open(arena, dir, &server->postgres, err) < 0
            || postgres_ensure(server->postgres, err) < 0
            || postgres_url(arena, dir, &url, err) < 0))
        return -1;
    server->service.db = db_open(arena, url);
    db_set_objects(server->service.db, &server->objects);
    return 0;
}

/* Stores the certificate authority that invites name. A server with another authority than the
 * running servers is refused: no client would trust it, and it would spoil every server's
 * invites. */
static int put_trust(struct tx *tx, const char *trust, struct error *err)
{
    int others = pubsub_has_listeners(tx, err);
    const char *theirs = trust;

    if (others < 0 || (others && store_setting_get(tx, SETTING_TRUST, &theirs, err) < 0))
        return -1;
    if (!text_equal(trust, theirs))
        return fail(err, ERROR_REFUSED,
                    "another server uses this database with another authority; copy its "
                    "authority.key into this one's folder, or give both the same --cert");
    return store_setting_put(tx, SETTING_TRUST, trust, err);
}

static int open_vault(struct tx *tx, const struct server *server, struct error *err)
{
    const struct server_settings *settings = server->settings;
    struct vault_opening opening = { settings->dir, !server->postgres, settings->forget_secrets };
    struct bytes key;

    private_repair(path_join(tx->arena, settings->dir, "authority.key"));
    private_repair(path_join(tx->arena, settings->dir, "server.key"));
    if (vault_open(tx, opening, &key, err) < 0)
        return -1;
    db_set_key(server->service.db, key);
    return 0;
}

/* Lists the object store once. If the store hangs, it then hangs here, and not later while this
 * server has the lock that the other servers need. */
static int open_store(struct arena *arena, struct server *server, struct error *err)
{
    const struct server_settings *settings = server->settings;

    if (objects_open(arena, settings->store, settings->dir, &server->objects, err) < 0)
        return -1;
    return objects_other_ids(&server->objects, arena, &(struct texts){ 0 }, err);
}

static int claim_store(struct tx *tx, struct server *server, struct error *err)
{
    int used = store_mark_claim(tx, &server->objects, err);

    server->is_store_new = used == 0;
    return used;
}

static int prepare_database(struct tx *tx, void *context, struct error *err)
{
    struct server *server = context;
    const char *trust =
        text_or(server->certificate.identity.authority.fingerprint, INVITE_SYSTEM_TRUST);
    const char *domains = texts_join(tx->arena, server->settings->mailer.domains, ",");

    if (store_migrate(tx, err) < 0 || open_vault(tx, server, err) < 0 || store_upgrade(tx, err) < 0
        || store_setting_put(tx, SETTING_ADDRESS, texts_join(tx->arena, server->addresses, ","),
                             err)
               < 0
        || put_trust(tx, trust, err) < 0 || claim_store(tx, server, err) < 0
        || store_setting_put(tx, SETTING_MAIL_DOMAINS, domains, err) < 0)
        return -1;
    return store_first_invite(tx, &server->first_invite, err);
}

static int write_first_invite(struct arena *arena, const struct server *server, struct error *err)
{
    const char *path = path_join(arena, server->settings->dir, "admin.invite");

    if (!server->first_invite)
        return 0;
    if (file_replace(arena, path, bytes_of(text_format(arena, "%s\n", server->first_invite)), 0600,
                     err)
        < 0)
        return -1;
    log_line("to become the lab's admin: berth login $(cat %s)", text_quote(arena, path));
    return 0;
}

/* Raises the limit on open files, and returns how many of the WANTED connections fit in it. Each
 * long poll needs two files: a socket and an eventfd. */
static int64_t connections_possible(int64_t wanted)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return wanted;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max >= (rlim_t)(2 * wanted + OWN_FILES))
        return wanted;
    int64_t possible = MAX(8, ((int64_t)limit.rlim_max - OWN_FILES) / 2);

    log_event(LOG_WARNING, NO_FIELDS, "`ulimit -Hn` leaves room for only %d connections",
              (int)possible);
    return possible;
}

/* The main thread keeps the private PostgreSQL running, and the certificate valid. */
static void supervise_until(const sigset_t *signals, struct server *server)
{
    struct error last = { 0 }, err;

    while (sigtimedwait(signals, NULL, &(struct timespec){ .tv_sec = TICK_S }) < 0) {
        if (server->postgres)
            log_change("database", &last,
                       postgres_ensure(server->postgres, &err) < 0 ? &err : NULL);
        certificate_refresh(&server->certificate, server->transport);
    }
}

static void start_threads(struct arena *arena, struct server *server)
{
    const struct server_settings *settings = server->settings;
    struct service *service = &server->service;

    server->mailer = settings->mailer;
    server->mailer.host = server->host_name;
    webhook_prepare(arena);
    service->pubsub = pubsub_start(arena, service->db);
    server->loops = (struct loop_context){
        .db = service->db,
        .pubsub = service->pubsub,
        .deliveries = deliveries_open(arena, service->db, &server->mailer),
        .keep_files_s = settings->keep_files_s,
        .keep_logs_s = settings->keep_logs_s,
        .silence_s = settings->silence_s,
    };
    loops_start(arena, &server->loops);
}

/* Freeing the arena takes the server down again, in the reverse order. */
int serve(struct arena *arena, const struct server_settings *settings, struct error *err)
{
    struct server *server = arena_alloc(arena, sizeof *server);
    struct service *service = &server->service;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    server->settings = settings;
    if (server_lock(arena, settings->dir, err) < 0 || open_store(arena, server, err) < 0
        || postgres_require_whole(arena, settings->dir, err) < 0
        || listener_open(arena, settings->listen, &server->listener, err) < 0
        || choose_address(arena, server, err) < 0
        || certificate_load(arena,
                            (struct certificate_source){ settings->cert, settings->key,
                                                         settings->dir, host_names(arena, server) },
                            &server->certificate, err)
               < 0)
        return -1;
    log_as_records();
    server->listener.most_connections = connections_possible(settings->connections);
    if (open_database(arena, server, err) < 0
        || db_transaction(service->db, arena, prepare_database, server, err) < 0
        || store_check(service->db, server->is_store_new, err) < 0)
        return -1;
    service->routes = api_routes;
    service->before_handler = guard_route;
    service->authority = server->certificate.identity.authority.pem;
    service->throttle = throttle_new(arena, service->db, server->listener.most_connections);
    service->quota = settings->quota_mib * MIB;
    service->keep_files_s = settings->keep_files_s;
    service->keep_logs_s = settings->keep_logs_s;
    start_threads(arena, server);
    if (write_first_invite(arena, server, err) < 0
        || transport_start(arena, &server->listener, &server->certificate.identity, service,
                           &server->transport, err)
               < 0)
        return -1;

    log_event(LOG_INFO, TEXTS("version", BERTH_VERSION), "now serving https://%s",
              texts_join(arena, server->addresses, ", https://"));
    note_other_port(arena, server);
    systemd_say_ready();
    supervise_until(&signals, server);
    log_line("stopping");
    return 0;
}
