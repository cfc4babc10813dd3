#include "connect/naming.h"

#include <string.h>
#include <strings.h>

/* login2.sherlock.stanford.edu gives "sherlock", and an address in figures gives NULL. */
static const char *name_in(struct arena *arena, const char *destination)
{
    const char *at = strrchr(destination, '@');
    struct texts labels = text_words(arena, text_lower(arena, at ? at + 1 : destination), ".");
    struct error ignored;

    FOR_EACH (label, labels) {
        const char *word = text_until(arena, *label, DIGITS "-");

        if (label == LIST_LAST(labels) || !texts_have(TEXTS("login", "ssh", "submit"), word))
            return text_made_of(*label, DIGITS) || check_name("", *label, &ignored) < 0 ? NULL
                                                                                        : *label;
    }
    return NULL;
}

int cluster_name_find(struct arena *arena, struct site_views sites, const char *cluster_id,
                      const char *destination, const char **name, struct error *err)
{
    FOR_EACH (site, sites) {
        *name = site->cluster;
        if (cluster_id && text_equal(site->cluster_id, cluster_id))
            return 0;
    }
    *name = name_in(arena, destination);
    if (!*name)
        return fail(err, ERROR_INVALID, "%s gives the cluster no name; give --name", destination);
    FOR_EACH (site, sites)
        if (cluster_id && site->cluster_id && strcasecmp(site->cluster, *name) == 0)
            return fail(err, ERROR_CONFLICT,
                        "the lab's cluster %s is '%s', and this one is '%s'; give --name", *name,
                        site->cluster_id, cluster_id);
    return 0;
}
