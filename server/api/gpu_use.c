/* What jobs do with their GPUs: records from agents, and a job's `gpu_use` for members. */
#include "api/api.h"
#include "core/text/gpu_notes.h"
#include "jobs/apply.h"
#include "store/gpu_records.h"
#include "store/jobs.h"

/* PUT /v1/agent/attempts/{attempt}/gpus */
int api_attempt_gpus(struct request *req, struct error *err)
{
    struct run_key key = { .attempt_id = req->parameter };
    struct gpu_record record;
    struct agent_attempt attempt;
    int64_t seat = 0;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, key.attempt_id, &attempt, err) < 0
        || request_query(req, "seat", parse_natural, &seat, err) < 0
        || request_query(req, "run", parse_count, &key.run, err) < 0
        || store_seat_job(req->tx, key.attempt_id, seat, &key.job_id, err) < 0
        || request_body(req, &gpu_record_schema, &record, err) < 0
        || gpu_record_check(&record, err) < 0
        || store_gpu_record_put(req->tx, key, &record, err) < 0
        || apply_idleness(req->tx, key, gpu_long_idle_s(&record), err) < 0)
        return -1;
    return reply_nothing(req);
}

int add_gpu_use(struct request *req, const struct job_view *job, json_t *json, struct error *err)
{
    struct gpu_record record;
    int found = job->gpus > 0 ? store_gpu_record_of_job(req->tx, job->id, &record, err) : 0;

    if (found <= 0)
        return found < 0 ? -1 : json_object_set(json, "gpu_use", json_null());
    struct gpu_use use = gpu_use_with_notes(req->arena, job, &record);

    return json_object_set(json, "gpu_use", record_to_json(req->arena, &gpu_use_schema, &use));
}
