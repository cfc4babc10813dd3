/* The loops that the server runs; loop.h says how. */
#ifndef SERVER_LOOPS_TABLE_H
#define SERVER_LOOPS_TABLE_H

#include "loops/loop.h"

/* Freeing the arena stops the loops. CONTEXT must last until then. */
void loops_start(struct arena *arena, const struct loop_context *context);

#endif
