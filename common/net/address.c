#include "berth/net/address.h"

#include <string.h>

#include "berth/base/limits.h"

static int read_address(struct arena *arena, const char *url, struct texts *addresses,
                        struct error *err)
{
    const char *rest = text_or(text_after(text_trim(arena, url), "https://"), "");
    const char *address = texts_join(arena, text_words(arena, rest, "/"), "/");

    if (!text_made_of(address, LETTERS DIGITS ".-_:[]/"))
        return fail(err, ERROR_USAGE,
                    "'%s' is not an address such as https://berth.example.org:8443", url);
    texts_add_once(arena, addresses, address);
    return addresses->count > LIMIT_SERVERS
               ? fail(err, ERROR_USAGE, "give at most %d addresses", LIMIT_SERVERS)
               : 0;
}

int addresses_read(struct arena *arena, const char *urls, struct texts *addresses,
                   struct error *err)
{
    struct texts parts = text_split(arena, urls, ',');

    FOR_EACH (url, parts)
        if (read_address(arena, *url, addresses, err) < 0)
            return -1;
    return 0;
}

const char *address_host(struct arena *arena, const char *address)
{
    return text_until(arena, address, *address == '[' ? "]" : ":/");
}

const char *address_port(struct arena *arena, const char *address)
{
    const char *colon = strchr(text_until(arena, text_or(strchr(address, ']'), address), "/"), ':');

    return colon ? colon + 1 : "443";
}
