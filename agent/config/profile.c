#include "config/profile.h"

const char *setting_value(struct setting_list settings, const char *name)
{
    FOR_EACH (setting, settings)
        if (text_equal(setting->name, name))
            return setting->value;
    return NULL;
}

bool profile_awaits_offers(const struct profile *profile)
{
    return !profile->lists_offers && !profile->discovered_at;
}
