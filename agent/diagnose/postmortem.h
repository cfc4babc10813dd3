/* Reads the log of a job that has failed, and puts its diagnosis into the report. */
#ifndef AGENT_DIAGNOSE_POSTMORTEM_H
#define AGENT_DIAGNOSE_POSTMORTEM_H

#include "berth/wire/protocol.h"

/* A cause that the report already has is kept. A log that cannot be read is taken as empty. */
void postmortem_of_attempt(struct arena *arena, const char *folder, struct report *report);
void postmortem_of_seat(struct arena *arena, const char *seat_folder, struct seat_report *seat);

#endif
