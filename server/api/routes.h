/* The table of the API's routes, which the server hands to http/ in its struct service. */
#ifndef SERVER_API_ROUTES_H
#define SERVER_API_ROUTES_H

#include "http/route_match.h"

extern const struct route api_routes[];

#endif
