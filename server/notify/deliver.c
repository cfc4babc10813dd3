#include "notify/deliver.h"

#include <pthread.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "notify/webhook.h"
#include "store/outbox.h"

#define SEND_TIMEOUT_S 20
#define LEASE_S (3 * SEND_TIMEOUT_S)
#define LONGEST_PAUSE_S 600

struct deliveries {
    struct db *db;
    const struct mailer *mailer;
    struct sending *under_way;
};

/* One try at one delivery. */
struct sending {
    struct arena arena; /* which holds this struct too */
    const struct deliveries *deliveries;
    struct delivery delivery;
    bool failed;
    struct error problem;
    int64_t pause_s; /* the wait that the receiver asks for before the next message */
    pthread_t thread;
    struct sending *next;
};

static int claim(struct tx *tx, void *context, struct error *err)
{
    return store_delivery_claim(tx, LEASE_S, &((struct sending *)context)->delivery, err);
}

/* The pause after a failure: 1 s, 2 s, 4 s and so on. */
static int64_t pause_s(int64_t earlier_failures)
{
    return MIN(INT64_C(1) << MIN(earlier_failures, 30), LONGEST_PAUSE_S);
}

static int record_outcome(struct tx *tx, void *context, struct error *err)
{
    const struct sending *sending = context;

    if (!sending->failed)
        return store_delivery_done(tx, &sending->delivery, sending->pause_s, err);
    return store_delivery_failed(tx, &sending->delivery, &sending->problem,
                                 MAX(sending->pause_s, pause_s(sending->delivery.failures)), err);
}

static int send_message(struct sending *sending, struct error *err)
{
    int64_t timeout_ms = SEND_TIMEOUT_S * SECOND_MS;

    if (!sending->delivery.address)
        return fail(
            err, ERROR_INTERNAL,
            "its address was lost with secrets.key; give it again with `berth webhook set`");
    if (sending->delivery.webhook)
        return webhook_send(&sending->arena, &sending->delivery, timeout_ms, &sending->pause_s,
                            err);
    return mail_send(&sending->arena, sending->deliveries->mailer, &sending->delivery, timeout_ms,
                     err);
}

static void *deliver(void *object)
{
    struct sending *sending = object;
    const struct delivery *delivery = &sending->delivery;
    struct texts fields = TEXTS("notification", format_integer(&sending->arena, delivery->id),
                                "webhook", delivery->webhook, "user", delivery->user);
    struct error err;

    sending->failed = send_message(sending, &sending->problem) < 0;
    if (sending->failed)
        log_event(LOG_WARNING, fields, "not delivered yet: %s", sending->problem.text);
    else
        log_event(LOG_INFO, fields, "delivered: %s", delivery->message.headline);

    /* If this fails the lease runs out, and the message is sent again. */
    if (db_transaction(sending->deliveries->db, &sending->arena, record_outcome, sending, &err) < 0)
        log_event(LOG_ERROR, fields, "%s", err.text);
    return NULL;
}

static void sending_free(struct sending *sending)
{
    struct arena arena = sending->arena;

    arena_free(&arena);
}

static void join_threads(struct deliveries *deliveries, bool waits)
{
    for (struct sending **link = &deliveries->under_way, *sending; (sending = *link);) {
        if ((waits ? pthread_join : pthread_tryjoin_np)(sending->thread, NULL) != 0) {
            link = &sending->next;
            continue;
        }
        *link = sending->next;
        sending_free(sending);
    }
}

int deliveries_start_next(struct deliveries *deliveries, struct error *err)
{
    struct arena arena = { 0 };
    struct sending *sending = arena_alloc(&arena, sizeof *sending);

    join_threads(deliveries, false);
    *sending = (struct sending){ arena, deliveries, .next = deliveries->under_way };
    int claimed = db_transaction(deliveries->db, &sending->arena, claim, sending, err);

    if (claimed > 0 && pthread_create(&sending->thread, NULL, deliver, sending) != 0)
        claimed = fail(err, ERROR_INTERNAL, "cannot start a thread");
    if (claimed > 0)
        deliveries->under_way = sending;
    else
        sending_free(sending);
    return claimed;
}

static void finish(void *deliveries)
{
    join_threads(deliveries, true);
}

struct deliveries *deliveries_open(struct arena *arena, struct db *db, const struct mailer *mailer)
{
    struct deliveries *deliveries = arena_alloc(arena, sizeof *deliveries);

    *deliveries = (struct deliveries){ db, mailer };
    arena_defer(arena, finish, deliveries);
    return deliveries;
}
