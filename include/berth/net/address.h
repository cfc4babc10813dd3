/* A server's address is its URL less "https://": HOST[:PORT][/PATH], where HOST may be an IPv6
 * address in brackets. */
#ifndef BERTH_NET_ADDRESS_H
#define BERTH_NET_ADDRESS_H

#include "berth/base/error.h"
#include "berth/base/text.h"

/* URLS is a list with commas between. Adds the address of each URL to ADDRESSES, without
 * repeats. */
int addresses_read(struct arena *arena, const char *urls, struct texts *addresses,
                   struct error *err);

/* The host of an IPv6 address keeps its opening bracket, and loses the closing one. */
const char *address_host(struct arena *arena, const char *address);

const char *address_port(struct arena *arena, const char *address);

#endif
