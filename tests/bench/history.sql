-- Fills a lab with :jobs jobs over two years. The shares are the same at every size, but for the
-- rare word and the unfinished jobs, which are as many.
SET synchronous_commit = off;
SET maintenance_work_mem = '256MB';
SELECT setseed(0.5);

INSERT INTO users (name) SELECT 'member' || n FROM generate_series(3, 20) n;
INSERT INTO clusters VALUES ('north'), ('south'), ('west');
INSERT INTO allocations (cluster, account, unit, starts)
SELECT name, '', 'gpu-hours', now() - interval '2 years' FROM clusters ORDER BY name;
INSERT INTO ledger (at, allocation_id, kind, amount, user_id)
SELECT starts, id, 'grant', 5::bigint * :jobs * 1000000, 1 FROM allocations;

-- Every hundred jobs are 80 single ones, and a group of 20.
CREATE TEMP TABLE submissions AS
SELECT n, CASE WHEN n % 81 = 0 THEN n / 81 END AS group_id, 1 + floor(20 * random()) AS user_id,
       now() - interval '2 years' * (1 - n / (0.81 * :jobs)) AS at,
       (ARRAY['resnet', 'bert', 'whisper', 'llama', 'unet', 'conformer', 'vit', 'gpt', 'yolo',
              'mamba'])[1 + floor(10 * random())] AS model, random() < 0.5 AS second_project,
       substr(md5(random()::text), 1, 8) AS run
FROM generate_series(1, :jobs / 100 * 81) n;

INSERT INTO groups (id, user_id, name, spec, pack, at_once) OVERRIDING SYSTEM VALUE
SELECT group_id, user_id, model || '-sweep', '{}', 1, 0 FROM submissions WHERE group_id > 0;

INSERT INTO jobs (user_id, group_id, task, label, leads, origin, name, project, tags, command,
                  resources, clusters, state, exit_code, submitted_at, started_at, ended_at,
                  cluster, allocation_id, gpu_model, scheduler_id)
SELECT user_id, group_id, task, 'seed=' || task, coalesce(task = 0, false),
       CASE WHEN n % 5 = 0 AND group_id IS NULL THEN 'direct' ELSE 'berth' END,
       model || '-' || run, 'project' || (user_id::int / 2 + second_project::int),
       CASE WHEN n % 10 = 0 THEN '["paper"]' WHEN n % 3 = 0 THEN '["draft"]' ELSE '[]' END::jsonb,
       'python train.py --config configs/' || model || '.yaml --out runs/' || run
           || CASE WHEN n % (:jobs / 25) = 7 THEN ' --optimizer shampoo' ELSE '' END
           || CASE WHEN n < :jobs / 20 THEN ' --legacy' ELSE '' END,
       '{"gpus": 2, "time_s": 7200}', '[]',
       CASE WHEN n > :jobs / 100 * 81 - 30 THEN 'running'
            WHEN luck < 0.8 THEN 'succeeded' WHEN luck < 0.95 THEN 'failed' ELSE 'timeout' END,
       0, at, at, CASE WHEN n <= :jobs / 100 * 81 - 30 THEN at END,
       (ARRAY['north', 'south', 'west'])[site], site,
       (ARRAY['a100', 'v100', 'h100', 'a40'])[site + n % 2], n
FROM submissions LEFT JOIN generate_series(0, 19) task ON group_id IS NOT NULL,
     LATERAL (SELECT random() + 0 * coalesce(task, n) AS luck, 1 + n / 7 % 3 AS site) drawn
ORDER BY n, task;

UPDATE groups g SET lead_id = j.id FROM jobs j WHERE j.group_id = g.id AND leads;

INSERT INTO uses (at, job_id, cluster, gpu_model, gpu_ms, allocation_id, amount)
SELECT ended_at, id, cluster, gpu_model, 7200000, allocation_id, 2000000
FROM jobs WHERE ended_at IS NOT NULL;

-- The ledger's trigger is made for a row at a time.
ALTER TABLE ledger DISABLE TRIGGER keep_balance;
INSERT INTO ledger (at, allocation_id, kind, amount, user_id, job_id)
SELECT ended_at, allocation_id, 'charge', 2000000, user_id, id FROM jobs WHERE ended_at IS NOT NULL;
ALTER TABLE ledger ENABLE TRIGGER keep_balance;
UPDATE allocations a SET spent = (SELECT sum(amount) FROM uses WHERE allocation_id = a.id);

VACUUM ANALYZE;
CHECKPOINT;
