#include "commands/store_check.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "db/pubsub.h"
#include "store/object_mark.h"

#define ANSWER_MS 5000 /* for another server, which may be frozen, to raise the mark */
#define POLL_MS 50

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
    int waiting = db_run_step(db, ask_others, err);

    while (waiting > 0 && clock_steady() < deadline) {
        clock_sleep(POLL_MS);
        waiting = db_run_step(db, store_mark_is_asked, err);
    }
    if (waiting >= 0 && db_run_step(db, raise_now, err) >= 0)
        return 0;
    if (is_new || err->kind != ERROR_UNAVAILABLE)
        return -1;
    log_event(LOG_WARNING, NO_FIELDS, "%s", err->text);
    return 0;
}
