#include "notify/deliver.h"

#include <pthread.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "notify/webhook.h"
#include "store/outbox.h"

#define TICK_MS 500 /* pauses and leases run out without any news */
#define SEND_TIMEOUT_S 20
#define LEASE_S (3 * SEND_TIMEOUT_S)
#define LONGEST_PAUSE_S 600

struct postman {
    struct db *db;
    const struct mailer *mailer;
    struct subscription *subscription;
    struct round *rounds;
};

/* One try at one delivery. */
struct round {
    struct arena arena; /* which holds the round itself */
    const struct postman *postman;
    struct delivery delivery;
    bool failed;
    struct error problem;
    int64_t pause_s; /* that the receiver wants before the next message */
    pthread_t thread;
    struct round *next;
};

static int claim(struct tx *tx, void *context, struct error *err)
{
    return store_delivery_claim(tx, LEASE_S, &((struct round *)context)->delivery, err);
}

/* 1 s, 2 s, 4 s and so on. */
static int64_t pause_s(int64_t earlier_failures)
{
    return MIN(INT64_C(1) << MIN(earlier_failures, 30), LONGEST_PAUSE_S);
}

static int settle(struct tx *tx, void *context, struct error *err)
{
    const struct round *round = context;

    if (!round->failed)
        return store_delivery_done(tx, &round->delivery, round->pause_s, err);
    return store_delivery_failed(tx, &round->delivery, &round->problem,
                                 MAX(round->pause_s, pause_s(round->delivery.failures)), err);
}

static int send_off(struct round *round, struct error *err)
{
    int64_t timeout_ms = SEND_TIMEOUT_S * SECOND_MS;

    if (!round->delivery.address)
        return fail(
            err, ERROR_INTERNAL,
            "its address was lost with secrets.key; give it again with `berth webhook set`");
    if (round->delivery.webhook)
        return webhook_send(&round->arena, &round->delivery, timeout_ms, &round->pause_s, err);
    return mail_send(&round->arena, round->postman->mailer, &round->delivery, timeout_ms, err);
}

static void *deliver(void *object)
{
    struct round *round = object;
    const struct delivery *delivery = &round->delivery;
    struct texts fields = TEXTS("notification", format_integer(&round->arena, delivery->id),
                                "webhook", delivery->webhook, "user", delivery->user);
    struct error err;

    round->failed = send_off(round, &round->problem) < 0;
    if (round->failed)
        log_event(LOG_WARNING, fields, "not delivered yet: %s", round->problem.text);
    else
        log_event(LOG_INFO, fields, "delivered: %s", delivery->message.headline);

    /* If this fails the lease runs out, and the message is sent again. */
    if (db_transaction(round->postman->db, &round->arena, settle, round, &err) < 0)
        log_event(LOG_ERROR, fields, "%s", err.text);
    return NULL;
}

static void round_free(struct round *round)
{
    struct arena arena = round->arena;

    arena_free(&arena);
}

/* Returns 0 if nothing is due. */
static int start_round(struct postman *postman, struct error *err)
{
    struct arena arena = { 0 };
    struct round *round = arena_alloc(&arena, sizeof *round);

    *round = (struct round){ arena, postman, .next = postman->rounds };
    int claimed = db_transaction(postman->db, &round->arena, claim, round, err);

    if (claimed > 0 && pthread_create(&round->thread, NULL, deliver, round) != 0)
        claimed = fail(err, ERROR_INTERNAL, "cannot start a thread");
    if (claimed > 0)
        postman->rounds = round;
    else
        round_free(round);
    return claimed;
}

static void collect_rounds(struct postman *postman, bool patient)
{
    for (struct round **link = &postman->rounds, *round; (round = *link);) {
        if ((patient ? pthread_join : pthread_tryjoin_np)(round->thread, NULL) != 0) {
            link = &round->next;
            continue;
        }
        *link = round->next;
        round_free(round);
    }
}

static void *run(void *object)
{
    struct postman *postman = object;
    struct error last = { 0 }, err;

    for (int started = 1;
         pubsub_await(postman->subscription, -1, started > 0 ? 0 : TICK_MS) != AWAITED_CLOSE;) {
        collect_rounds(postman, false);
        started = start_round(postman, &err);
        log_change("outbox", &last, started < 0 ? &err : NULL);
    }
    collect_rounds(postman, true);
    return NULL;
}

void postman_start(struct arena *arena, struct db *db, struct pubsub *pubsub,
                   const struct mailer *mailer)
{
    struct postman *postman = arena_alloc(arena, sizeof *postman);

    *postman = (struct postman){ db, mailer, pubsub_subscribe(pubsub, arena, TOPIC_OUTBOX) };
    pubsub_start_thread(pubsub, arena, run, postman);
}
