#include "berth/net/retry.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"

bool retry_pause(struct retry *retry, const struct error *err)
{
    if (err->kind != retry->kind || ++retry->failures == retry->most_tries
        || clock_steady() >= retry->deadline)
        return false;
    if (retry->notice && retry->failures == 1)
        log_line("%s: %s; %s", retry->program, err->text, retry->notice);
    clock_sleep(retry->pause_ms * (retry->pauses_grow ? retry->failures : 1));
    return true;
}
