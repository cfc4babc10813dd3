/* The loops that the server runs; loop.h says how. */
#ifndef SERVER_LOOPS_TABLE_H
#define SERVER_LOOPS_TABLE_H

#include "loops/loop.h"

/* CONTEXT must last as long as the arena, which stops them. */
void loops_start(struct arena *arena, const struct loop_context *context);

#endif
