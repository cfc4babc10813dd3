// What the API answers, as far as the pages read it. docs/openapi.yaml has the rest.

/**
 * @typedef {{user: string, admin: boolean, read_only: boolean, version: string}} Session
 * @typedef {{name: string}} User
 *
 * @typedef {{model: string, memory_gb: number, free: number, total: number, ours: number,
 *     queued: ?number}} Gpus
 * @typedef {{name: string, scheduler: ?string, stale: boolean, surveyed_at: ?string, gpus: Gpus[],
 *     state: 'online' | 'not yours' | 'scheduler down' | 'offline' | 'not joined'}} Cluster
 * @typedef {{clusters: Cluster[], clusters_usable: number, gpus_free: number, gpus_total: number,
 *     jobs_running: number, gpus_used: number, jobs_waiting: number, direct_queued: number,
 *     active: Job[], ended: Job[]}} Overview
 * @typedef {{id: number, cluster: string, owner: string, host: ?string, seen_at: ?string,
 *     state: 'invited' | 'online' | 'offline' | 'revoked'}} Agent
 *
 * @typedef {'waiting' | 'queued' | 'running' | 'succeeded' | 'failed' | 'timeout' | 'cancelled'
 *     | 'lost'} State
 * @typedef {Record<State | 'total', number>} Tasks
 * @typedef {{nodes?: number, cpus?: number, gpus?: number, mem_mib?: number, time_s?: number,
 *     gpu_models?: string[], gpu_mem_gb?: number}} Resources
 * @typedef {{id: number, group: ?string, task: ?string, tasks: Tasks, name: string, user: string,
 *     project: ?string, tags: string[], data: string[],
 *     state: State, cluster: ?string, scheduler_id: ?string,
 *     gpus: number, gpu_model: ?string, exit_code: ?number, reason: ?string, detail: ?string,
 *     advice: ?string, submitted_at: string, started_at: ?string, ended_at: ?string,
 *     gpu_hours: number, cost: ?number, cost_unit: ?string, origin: string, stale: boolean,
 *     private: boolean, resources: Resources, purged_at: ?string, files_kept_until: ?string,
 *     log_kept_until: ?string, cancelled: boolean, redone_by: ?number, redone_state: ?State,
 *     needs_rerun: boolean}} Job
 * @typedef {{node: ?string, started_at: string, ended_at: ?string}} Run
 * @typedef {{cluster: string, offer: string, state: string, scheduler_id: ?string, reason: ?string,
 *     folder: ?string, created_at: string, ended_at: ?string, runs: Run[],
 *     rival: boolean, cause: ?string, folder_state: string, folder_kept_until: ?string}} Attempt
 * @typedef {{utilisation: ?number, peak_memory_mib: ?number, memory_mib: ?number, idle: boolean,
 *     note: ?string,
 *     samples: {at_s: number, utilisation: ?number, memory_mib: ?number}[]}} GpuUse
 * @typedef {Job & {attempts: Attempt[], gpu_use: ?GpuUse}} FullJob
 * @typedef {{id: string, name: string, user: string, state: State, reason: ?string,
 *     tasks: Tasks, clusters: string[], gpu_hours: number, private: boolean,
 *     purged_at: ?string, cancelled: boolean}} Group
 * @typedef {Pick<Job, 'id' | 'group' | 'name' | 'state' | 'cancelled' | 'stale' | 'cluster'
 *     | 'ended_at' | 'gpu_hours' | 'cost' | 'cost_unit' | 'reason' | 'redone_by' | 'redone_state'
 *     | 'needs_rerun'> & {place: ?number, index: ?number, values: Record<string, string>,
 *     step: ?number, metrics: Record<string, ?number>, curves: string[], metrics_at: ?string,
 *     note: ?string, hidden: boolean}} Compared
 * @typedef {{id: number, curve: {points: [number, ?number][]}}} Curve
 * @typedef {{summary: string, advice: string[], clusters: {cluster: string, offer: ?string,
 *     standing: string, queued: boolean, reason: ?string, scheduler_reason: ?string}[]}} Why
 * @typedef {{script?: string, script_path?: string, argv?: string[], variables?: string[],
 *     secrets?: string[], chdir?: string, clusters?: string[], credentials?: {paths?: string[]},
 *     policy?: {after?: string[], from?: number, files_of?: string[], takes?: string[],
 *     interactive?: boolean, hold?: boolean, begin_at?: string, singleton?: boolean},
 *     tasks?: {only?: string, chain?: boolean}}} Spec
 * @typedef {{ids: number[], group: ?string}} Receipt
 *
 * @typedef {{id: number, cluster: string, done: boolean, stale: boolean, folder_state: string,
 *     result: {files: number, left_out: string[], problem: ?string,
 *     credentials: {paths?: string[]}}}} Fetch
 * @typedef {{number: number, path: string, size: number, too_large: boolean}} ReturnedFile
 * @typedef {{awaited: number, to_ask: string[], absent: string[], refusal: ?string}} ZipPlan
 *
 * @typedef {{cluster: string, account: ?string, unit: string, granted: number, spent: number,
 *     held: number, available: number, site_balance: ?number, difference: ?number,
 *     starts: ?string, expires: ?string, burn_per_day: ?number, runs_out: ?string,
 *     expires_unused: ?number, warnings: string[], overdraft: number, renew: ?string,
 *     renew_amount: ?number, renewed_at: ?string, usable: number, limited_by_site: boolean,
 *     outlook: string, unspent: number,
 *     period: {debt: number, adjustments: number, written_off: number}}} Balance
 * @typedef {{cluster: string, account: ?string, unit: string, opening: number, granted: number,
 *     adjusted: number, charged: number, written_off: number, closing: number,
 *     used: number}} Statement
 * @typedef {{user: ?string, project: ?string, gpu_hours: number, per: string, used: number,
 *     held: number, available: number}} Budget
 * @typedef {{day: string, granted: number, spent: number}} Day
 * @typedef {{key: ?string, gpu_hours: number, idle_gpu_hours: number,
 *     costs: {unit: string, amount: number}[]}} Usage
 * @typedef {{rows: Usage[], total: Usage}} UsageReport
 * @typedef {{id: number, at: string, cluster: string, account: ?string, kind: string,
 *     amount: number, unit: string, job: ?number, user: string, note: ?string,
 *     category: string}} Entry
 */

/**
 * What a page is given. Its signal aborts when the page is left.
 * @typedef {{id: string, query: URLSearchParams, session: Session, signal: AbortSignal}} Visit
 */

export {};
