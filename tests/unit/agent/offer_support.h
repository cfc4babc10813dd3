/* For the tests of every back end's discovery. */
#ifndef TESTS_UNIT_AGENT_OFFER_SUPPORT_H
#define TESTS_UNIT_AGENT_OFFER_SUPPORT_H

#include "berth/model/offer.h"
#include "support.h"

/* Whatever is discovered must be fit for a profile. */
static inline struct offers checked(struct offers offers)
{
    FOR_EACH (offer, offers)
        assert_ok(offer_check(offer, err));
    return offers;
}

static inline const char *names(struct offers offers)
{
    struct texts found = { 0 };

    FOR_EACH (offer, offers)
        LIST_ADD(arena, found, offer->name);
    return texts_join(arena, found, " ");
}

#endif
