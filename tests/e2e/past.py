"""A lab's past, written straight into its database."""

HOUR_MS = 3_600_000


def add_jobs(lab, *jobs):
    """Each is a user and a project. Returns their ids."""
    rows = ", ".join(f"('{user}', '{project}')" for user, project in jobs)
    return [int(line) for line in lab.server.sql(f"""
        WITH added AS (
        INSERT INTO jobs (user_id, project, name, spec, tags, resources, clusters, state, ended_at)
        SELECT (SELECT id FROM users WHERE name = who), nullif(project, ''), 'past', '{{}}', '[]',
               '{{}}', '[]', 'succeeded', now() FROM (VALUES {rows}) job (who, project)
        RETURNING id) SELECT id FROM added""").stdout.split()]


def add_uses(lab, rows):
    """Those with an allocation are charged in the ledger too."""
    lab.server.sql(f"""
        WITH added AS (INSERT INTO uses (at, job_id, cluster, gpu_model, gpu_ms, allocation_id,
                                         amount) {rows} RETURNING *)
        INSERT INTO ledger (at, allocation_id, kind, amount, user_id, job_id)
        SELECT at, added.allocation_id, 'charge', amount, user_id, job_id
        FROM added JOIN jobs j ON j.id = job_id WHERE added.allocation_id IS NOT NULL""")


def add_charge(lab, job, allocation, at, cost, gpu_hours=1):
    """ALLOCATION is CLUSTER or CLUSTER/ACCOUNT."""
    cluster, _, account = allocation.partition("/")
    add_uses(lab, f"""SELECT '{at}', {job}, cluster, 'a40', {gpu_hours} * {HOUR_MS}::bigint, id,
                      {cost} * 1e6 FROM allocations
                      WHERE cluster = '{cluster}' AND account = '{account}'""")
