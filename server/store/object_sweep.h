/* Finds the objects that have no row, because their transaction never committed. */
#ifndef SERVER_STORE_OBJECT_SWEEP_H
#define SERVER_STORE_OBJECT_SWEEP_H

#include "db/pool.h"

/* If a sweep is due, lists the next part of the object store, marks for erasure the objects there
 * that have no row, and returns 1. A sweep starts six hours after the last sweep ended, and spares
 * the objects that were made in the last hour. */
int store_objects_sweep(struct tx *tx, struct error *err);

#endif
