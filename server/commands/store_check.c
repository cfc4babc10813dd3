#include "commands/store_check.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "db/pubsub.h"
#include "store/object_mark.h"

#define ANSWER_MS 5000 /* for another server, which may be frozen, to raise the mark */
#define POLL_MS 50

struct step {
    int (*run)(struct tx *tx, struct error *err);
};

static int run_step(struct tx *tx, void *step, struct error *err)
{
    return ((struct step *)step)->run(tx, err);
}

static int transact(struct db *db, int (*run)(struct tx *, struct error *), struct error *err)
{
    struct arena arena = { 0 };
    int result = db_transaction(db, &arena, run_step, &(struct step){ run }, err);

    arena_free(&arena);
    return result;
}

static int ask_others(struct tx *tx, struct error *err)
{
    int others = pubsub_has_listeners(tx, err);

    return others <= 0 ? others : store_mark_ask(tx, err) < 0 ? -1 : 1;
}

static int raise_now(struct tx *tx, struct error *err)
{
    return store_mark_ask(tx, err) < 0 ? -1 : store_mark_raise(tx, err);
}

int store_check(struct db *db, bool is_new, struct error *err)
{
    int64_t deadline = clock_steady() + ANSWER_MS;
    int waiting = transact(db, ask_others, err);

    while (waiting > 0 && clock_steady() < deadline) {
        clock_sleep(POLL_MS);
        waiting = transact(db, store_mark_is_asked, err);
    }
    if (waiting >= 0 && transact(db, raise_now, err) >= 0)
        return 0;
    if (is_new || err->kind != ERROR_UNAVAILABLE)
        return -1;
    log_event(LOG_WARNING, NO_FIELDS, "%s", err->text);
    return 0;
}
