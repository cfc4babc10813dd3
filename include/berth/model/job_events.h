/* The events of a job that its owner can ask to be notified of, in the spec's policy.notify. */
#ifndef BERTH_MODEL_JOB_EVENTS_H
#define BERTH_MODEL_JOB_EVENTS_H

#define NOTIFY_START "start"
#define NOTIFY_END "end"
#define NOTIFY_FAIL "fail" /* any end but success */
#define NOTIFY_TIMEOUT "timeout"

#endif
