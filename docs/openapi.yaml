openapi: 3.1.0
info:
  title: Berth
  version: '1'
  description: >
    x-role says whose token a route takes; an admin is also a member. Times are RFC 3339 in UTC.
    A member's request with an unknown key is refused. Answers may gain keys, so ignore those that
    you do not know. docs/limits.md has the limits.

    A request with a token can bring uploads, which are PUT requests that the server carries out
    first. Its body then has the type application/vnd.berth.uploads, and at most 64 MiB. Each upload
    is the line `PUT PATH SIZE` and that many bytes. The line `SIZE` and the request's own body come
    last. A refused upload is the request's answer, unless the request has an Idempotency-Key.
security:
  - token: []
  - session: []

paths:
  /healthz:
    get:
      summary: Whether the server and its database answer
      x-role: anyone
      security: []
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/authority:
    get:
      summary: The lab's certificate authority, to compare with an invite's fingerprint
      x-role: anyone
      security: []
      responses:
        '200':
          description: OK
          content: {application/x-pem-file: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/causes:
    get:
      summary: The words for each cause of failure, by the code that a job's reason has
      x-role: anyone
      security: []
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: object, additionalProperties: {type: string}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/invites/redeem:
    post:
      summary: Trade an invite's code for a token, once
      x-role: anyone
      security: []
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Redemption'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/LoginResult'}}}
        default: {$ref: '#/components/responses/Error'}
  /:
    get:
      summary: The dashboard
      x-role: anyone
      security: []
      responses:
        '200':
          description: OK
          content: {text/html: {}}
        default: {$ref: '#/components/responses/Error'}
  /web/{file}:
    get:
      summary: One of the dashboard's files
      x-role: anyone
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {text/javascript: {}, text/css: {}, image/svg+xml: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/session/links:
    post:
      summary: Make the code of a one-time link, which is /#/sign-in/CODE
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/NewLink'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Link'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/session:
    post:
      summary: Trade a link's code for a session's cookie, once; only from the dashboard's pages
      x-role: anyone
      security: []
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Link'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      summary: Who is asking; this also renews a session
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/session/end:
    post:
      summary: End this browser's session, or with a token all of the member's
      x-role: member
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/users:
    get:
      summary: List the members
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/User'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Add a member
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/NewUser'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Invitation'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/users/{name}/invite:
    post:
      summary: Invite yourself again, or as an admin anyone, which also enables them
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Invitation'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/users/{name}/disable:
    post:
      summary: End a member's logins, and refuse their agents
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/users/{name}/logout:
    post:
      summary: End a member's logins, except the one that asks, and void their unused invites; a
        member may name only themselves
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/logout:
    post:
      summary: Revoke the token that asks
      x-role: member
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/logins/confirm:
    post:
      summary: Confirm another of your logins, which came from an admin's invite
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Confirmation'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/confirm:
    post:
      summary: The same with the token of one of your agents, even if disabling you revoked it
      x-role: anyone
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Confirmation'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/audit:
    get:
      summary: The audit log, the newest first; a member gets only their own entries
      x-role: member
      parameters:
        - {name: user, in: query, description: Only those by or for this member, schema: {type: string}}
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/contact:
    get:
      summary: Where your mail goes
      x-role: member
      parameters:
        - $ref: '#/components/parameters/member'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Contact'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Change that
      x-role: member
      parameters:
        - $ref: '#/components/parameters/member'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ContactChange'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Contact'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/contact/test:
    post:
      summary: Send a test mail, and wait until none waits or there is a problem
      x-role: member
      parameters:
        - $ref: '#/components/parameters/member'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Receiver'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/webhooks:
    get:
      summary: List the webhooks
      x-role: admin
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Receiver'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Add a webhook
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/NewWebhook'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Receiver'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/webhooks/{name}:
    post:
      summary: Change a webhook, and keep what waits for it
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/WebhookChange'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Receiver'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/webhooks/{name}/test:
    post:
      summary: Send a test message, and wait until none waits or there is a problem
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Receiver'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/webhooks/{name}/remove:
    post:
      summary: Remove a webhook, and what waits for it
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      summary: Figures for Prometheus; it takes the scraper's token, or a member's
      x-role: scraper
      responses:
        '200':
          description: OK
          content: {text/plain: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/metrics/token:
    post:
      summary: Make the scraper's token, in place of any earlier one
      x-role: admin
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/ScraperToken'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/metrics/revoke:
    post:
      summary: Revoke the scraper's token
      x-role: admin
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/overview:
    get:
      summary: The lab at a glance, as the dashboard shows it
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/clusters:
    get:
      summary: Each cluster's free GPUs
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Cluster'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents:
    get:
      summary: List the agents
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Agent'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Add an agent of your own; only an admin's can be shared
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/NewAgent'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Invitation'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agents/{id}/revoke:
    post:
      summary: Revoke your agent, or as an admin any
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/sites:
    get:
      summary: What the agents have reported about their clusters; with a cluster, their profiles too
      x-role: member
      parameters:
        - $ref: '#/components/parameters/cluster'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Site'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/site:
    post:
      summary: Report the part of the profile that describes the cluster
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/SiteReport'}}}
      responses:
        '204':
          description: Done
        default: {$ref: '#/components/responses/Error'}
  /v1/recovery:
    get:
      summary: The last restore, and the agents whose word it needs
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Recovery'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/recovery/agents/{id}:
    post:
      summary: Go on without an agent's word; the jobs that it holds run, or with give_up are lost
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/id'
      requestBody:
        content: {application/json: {schema: {type: object, properties: {give_up: {type: boolean}}}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Recovery'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/replay:
    post:
      summary: After a restore, tell of the permits in the agent's journal; a repeat changes nothing
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/JournalReplay'}}}
      responses:
        '200':
          description: After the last part, the attempts that the server waits to hear of
          content:
            application/json:
              schema: {type: object, properties: {attempt_ids: {type: array, items: {type: string}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/trees/{digest}:
    put:
      summary: Upload pieces of a tree, as berth does; the answer names the next that the server lacks
      x-role: member
      parameters:
        - $ref: '#/components/parameters/digest'
        - $ref: '#/components/parameters/more'
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Missing'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/snapshots/{digest}:
    put:
      summary: Upload up to 1 MiB of a tar.zst archive; the answer says where to go on
      x-role: member
      parameters:
        - $ref: '#/components/parameters/digest'
        - $ref: '#/components/parameters/offset'
        - $ref: '#/components/parameters/size'
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSize'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/placements:
    post:
      summary: Rank every offer for a job, the best first, and make nothing
      x-role: member
      parameters:
        - {name: signer, in: query, description: The key that would sign it, schema: {type: string}}
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Choice'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs:
    post:
      summary: Submit a job or a group. 412 asks for its snapshot first; 422 means that no cluster can run it
      x-role: member
      parameters:
        - $ref: '#/components/parameters/key'
        - {name: rerun_of, in: query, description: 'The job or group that this repeats, as 12 or g3. Your own jobs there that did not succeed then count as redone.', schema: {type: string}}
        - {name: status, in: query, description: 'With 1, the receipt of a single job has its status', schema: {type: integer}}
        - $ref: '#/components/parameters/secrets'
        - $ref: '#/components/parameters/signature'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      summary: The lab's history, the newest first
      x-role: member
      parameters:
        - $ref: '#/components/parameters/text'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/mine'
        - $ref: '#/components/parameters/cluster'
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/state'
        - {name: tag, in: query, description: 'all of these, with commas between', schema: {type: string}}
        - {name: gpu, in: query, description: a model, schema: {type: string}}
        - {name: origin, in: query, schema: {enum: [berth, direct]}}
        - {name: scheduler_id, in: query, description: as its scheduler printed it, schema: {type: string}}
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/alive_since'
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/group'
        - $ref: '#/components/parameters/fold'
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Job'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}:
    get:
      summary: A job and its attempts; with wait, once it has ended or left the states in while
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/while'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Job'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/spec:
    get:
      summary: The spec as it was sent, for others less its credentials; for a task, its group's with tasks.only
      x-role: member
      parameters:
        - $ref: '#/components/parameters/show'
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/signature:
    get:
      summary: The spec as it was sent, and its signature; for a task, its group's
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/SignedJob'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/log:
    get:
      summary: Part of the log, which is empty if there is nothing new; 204 once there will be no
        more
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/offset'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/log/extent:
    get:
      summary: The size of the log so far, for reading only its end, and whether it is cut; with
        wait, once the agent has sent what a running job has printed
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/LogExtent'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/cancel:
    post:
      summary: Cancel your job, or as an admin any; one that has ended stays as it is
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Cancellation'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Job'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/hold:
    post:
      summary: Keep it from starting; ask again until is_leaving is false
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Hold'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/release:
    post:
      summary: Let it start
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Hold'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/update:
    post:
      summary: Replace the spec of your own, before it starts; 409 while a scheduler has it
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/secrets'
        - $ref: '#/components/parameters/signature'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/purge:
    post:
      summary: Erase an ended job's spec, log and files; for its owner or an admin, and not for a task
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/why:
    get:
      summary: What it waits for on each cluster, and what would start it sooner
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Why'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/door:
    get:
      summary: How its owner reaches a job that is queued or running
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ShellAccess'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}:
    get:
      summary: A group; with wait, once all its tasks have ended
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Group'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/spec:
    get:
      summary: Its spec as it was sent, for others less its credentials
      x-role: member
      parameters:
        - $ref: '#/components/parameters/show'
        - $ref: '#/components/parameters/group_id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/signature:
    get:
      summary: Its spec as it was sent, and its signature
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/SignedJob'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/cancel:
    post:
      summary: Cancel all of its unfinished tasks
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Cancellation'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Group'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/hold:
    post:
      summary: Keep it from starting; ask again until is_leaving is false
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Hold'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/release:
    post:
      summary: Let it start
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Hold'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/update:
    post:
      summary: Replace the spec of your own, before it starts; 409 while a scheduler has it
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
        - $ref: '#/components/parameters/secrets'
        - $ref: '#/components/parameters/signature'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/groups/{id}/purge:
    post:
      summary: The same for all tasks of an ended group
      x-role: member
      parameters:
        - $ref: '#/components/parameters/group_id'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/comparison:
    get:
      summary: The sweep values and last metrics of a job or a group's tasks, and of the jobs that redo them; the highest id first. A page of large rows can be short, so only an empty page is the last
      x-role: member
      parameters:
        - {name: of, in: query, required: true, description: 'A job or group, as 12 or g3', schema: {type: string}}
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/ComparedJob'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/curves:
    get:
      summary: One metric's curve, for each of these jobs that has it and that is not private to another member
      x-role: member
      parameters:
        - {name: jobs, in: query, required: true, description: 'Up to 100 ids, with commas between', schema: {type: string}}
        - {name: metric, in: query, required: true, schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Curve'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/fetches:
    post:
      summary: Ask for what came back with a job, or as its owner for files by pattern, which only you can then read
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/with_archive'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/FetchRequest'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Fetch'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/zip/plan:
    post:
      summary: What a zip of these jobs' returned files would have now
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ZipRequest'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ZipPlan'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/zip:
    post:
      summary: That zip, with a folder for each job; 409 if its plan has a refusal
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ZipRequest'}}}
      responses:
        '200':
          description: OK
          content: {application/zip: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}:
    get:
      summary: A request for files; with wait, once the agent has answered
      x-role: member
      parameters:
        - $ref: '#/components/parameters/with_archive'
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Fetch'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/credentials:
    get:
      summary: Part of the encrypted archive of its credential files; for the job's owner
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/files:
    get:
      summary: Its first 1,000 files
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/File'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/file:
    get:
      summary: One of those files, unless it is too_large
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - {name: number, in: query, schema: {type: integer}}
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/archive:
    get:
      summary: Part of its tar.zst archive; one of less than 1 MiB is the last
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/pieces:
    get:
      summary: The first few of those pieces of its tree
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/digests'
        - $ref: '#/components/parameters/check'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/fetches/{id}/done:
    post:
      summary: Drop the files that patterns asked for, once you have them
      x-role: member
      parameters:
        - $ref: '#/components/parameters/id'
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/space:
    get:
      summary: What your jobs' files take on each cluster, and at the server
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Space'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/space/measure:
    post:
      summary: The same, and ask the agents to measure their caches
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Space'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/space/clean:
    post:
      summary: Delete the folders of your ended jobs, or their files at the server; the answer says which
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Cleaning'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Space'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/environments:
    get:
      summary: Your built environments on every cluster, the last used first
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Build'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/environments/remove:
    post:
      summary: Remove the builds of one of your environments; the answer lists them
      x-role: member
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentRemoval'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Build'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/space/drop-uploads:
    post:
      summary: Delete the pieces of your uploads that are not complete
      x-role: member
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/data:
    get:
      summary: The newest version of each data set that you may use, and the names in your agents' profiles
      x-role: member
      parameters:
        - {name: name, in: query, description: '[OWNER/]NAME[:VERSION], for all the versions that match', schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/DataVersion'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/data/references:
    get:
      summary: The versions that names mean now, as a spec needs them; a name of the profiles stays as it is
      x-role: member
      parameters:
        - {name: names, in: query, description: 'Up to 64 of [OWNER/]NAME[:VERSION], with commas between', schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DataReferences'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/data/{name}/plan:
    post:
      summary: Check a new version, and say which reference it would get
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataChange'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DataReferences'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/data/{name}/versions:
    post:
      summary: Make a version of your set, from a tree that you have uploaded or a path on a cluster
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataChange'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DataVersion'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/data/{name}:
    post:
      summary: Change who may use your set, and where it may go
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataRules'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DataVersion'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/data/{name}/remove:
    post:
      summary: Remove a set, some of its versions, or its copies; an admin can remove anyone's set
      x-role: member
      parameters:
        - $ref: '#/components/parameters/name'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataRemoval'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits:
    get:
      summary: Every allocation's balance
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Balance'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/grants:
    post:
      summary: Add to an allocation
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/key'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Grant'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Balance'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/rates:
    get:
      summary: The rates that admins have set
      x-role: member
      parameters:
        - {name: full, in: query, description: "1 for all keys, and for the profiles' rates too", schema: {type: integer}}
        - $ref: '#/components/parameters/cluster'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Rate'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Set a rate; a figure that is left out keeps its value
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Rate'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Rate'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/rates/reset:
    post:
      summary: Remove an admin's rate; without a gpu, all of a cluster's, and those that were kept
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/RateKey'}}}
      responses:
        '204':
          description: Done
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/accept:
    post:
      summary: Enter the difference from the site's own balance in the ledger
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/AllocationKey'}}}
      responses:
        '201':
          description: Created
          content: {application/json: {schema: {$ref: '#/components/schemas/Balance'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/statements:
    get:
      summary: The totals of each allocation's ledger between two times
      x-role: member
      parameters:
        - $ref: '#/components/parameters/report_since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/cluster'
        - $ref: '#/components/parameters/allocation'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Statement'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/days:
    get:
      summary: An allocation's running totals for each day since its start, at most the last 1,000
      x-role: member
      parameters:
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/cluster'
        - {name: account, in: query, schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Day'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/budgets:
    get:
      summary: Every budget
      x-role: member
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Budget'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Set a budget, or without gpu_hours remove it; answers with every budget
      x-role: admin
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/NewBudget'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Budget'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/usage:
    get:
      summary: GPU-hours and costs, summed; a run counts at its end
      x-role: member
      parameters:
        - {name: by, in: query, schema: {enum: [user, project, cluster, gpu, month]}}
        - $ref: '#/components/parameters/report_since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/cluster'
        - $ref: '#/components/parameters/allocation'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/project'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Usage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/usage/report:
    get:
      summary: The rows of /v1/usage, with their total
      x-role: member
      parameters:
        - {name: by, in: query, schema: {enum: [user, project, cluster, gpu, month]}}
        - $ref: '#/components/parameters/report_since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/cluster'
        - $ref: '#/components/parameters/allocation'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/project'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/UsageReport'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/balances:
    post:
      summary: Report the site's own balances, or why they cannot be read
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/BalanceReport'}}}
      responses:
        '204':
          description: Done
        default: {$ref: '#/components/responses/Error'}
  /v1/credits/ledger:
    get:
      summary: The ledger, the newest first
      x-role: member
      parameters:
        - $ref: '#/components/parameters/report_since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/zone'
        - $ref: '#/components/parameters/utc_offset'
        - $ref: '#/components/parameters/cluster'
        - $ref: '#/components/parameters/allocation'
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Entry'}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/poll:
    post:
      summary: Renew the lease and get the changed orders, with wait once their version differs; 409
        if another copy holds the lease
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/wait'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Poll'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Orders'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/survey:
    post:
      summary: Say what the cluster offers and what is free
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/SurveyMessage'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/reports:
    post:
      summary: Say what has become of attempts; a late or repeated report is passed over
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Reports'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/imports:
    post:
      summary: Report the scheduler's runs, of direct jobs and of Berth's own; a repeat changes nothing
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Import'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ImportReceipt'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/spec:
    get:
      summary: The spec of an attempt's job
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/signature:
    get:
      summary: The spec of an attempt's job as it was sent, and its signature
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/SignedJob'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/secrets:
    get:
      summary: The values of its secrets
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Secrets'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/inputs:
    get:
      summary: The earlier jobs whose files it takes
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Inputs'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/wants:
    put:
      summary: Say which of their pieces it will ask for next
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Wants'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/pieces:
    get:
      summary: The first few of those pieces, of its own tree or of an input
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/digests'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/wait'
        - {name: fetch, in: query, schema: {type: integer}}
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/snapshot:
    get:
      summary: Part of its tar snapshot; one of less than 1 MiB is the last
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/credentials:
    get:
      summary: Part of the encrypted archive of its credential files
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/data/wants:
    put:
      summary: Say which pieces of an added data set it wants next
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - {name: version, in: query, required: true, description: 'As in ada/digits:3', schema: {type: string}}
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Wants'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/data/pieces:
    get:
      summary: The first few of those pieces, of one of its data sets
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/digests'
        - $ref: '#/components/parameters/check'
        - {name: version, in: query, required: true, description: 'As in ada/digits:3', schema: {type: string}}
      responses:
        '200':
          description: OK
          content: {application/octet-stream: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/log:
    put:
      summary: Add up to 1 MiB to its log; the answer says where to go on
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/offset'
        - $ref: '#/components/parameters/seat'
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSize'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/log/current:
    post:
      summary: Say that the server has all of the log so far, as the attempt's order asked
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/metrics:
    put:
      summary: A part of the file $BERTH_METRICS of the job in a seat; the answer says how far the server has read
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/seat'
        - {name: offset, in: query, schema: {type: integer}}
        - {name: last, in: query, description: 1 if nothing will follow, schema: {type: integer}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: object, properties: {position: {type: integer}, was_read: {type: boolean}}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/gpus:
    put:
      summary: Replace the record of what the job in a seat has done with its GPUs in one run
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
        - $ref: '#/components/parameters/seat'
        - {name: run, in: query, schema: {type: integer}}
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/GpuRecord'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/attempts/{attempt}/versions:
    post:
      summary: Show the packages of a build, and get those that the attempt's job should have
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/attempt'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Versions'}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Versions'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/environments:
    put:
      summary: Replace the list of this agent's builds
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/BuildReport'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/fetches/{id}/archive:
    put:
      summary: Upload up to 1 MiB of the archive of a fetch's credential files
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/archive'
        - $ref: '#/components/parameters/offset'
        - $ref: '#/components/parameters/size'
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSize'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/fetches/{id}/pieces:
    put:
      summary: Upload pieces of the tree for a fetch
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/more'
        - {name: tree, in: query, required: true, schema: {type: string}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Missing'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/supplies/{id}:
    put:
      summary: Upload pieces of listed outputs; the answer names the next that another agent wants
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/more'
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Missing'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/supplies/{id}/failure:
    post:
      summary: Say why they cannot be had
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/FetchResult'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/fetches/{id}:
    post:
      summary: Answer a fetch
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/FetchResult'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/data/listings/{id}:
    post:
      summary: Say what is at a path that was added as a data set
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/id'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataContents'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/data/copies:
    put:
      summary: Report all its copies of data sets
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DataInventory'}}}
      responses:
        '204': {description: Done}
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/folders:
    get:
      summary: Up to 1,000 folders of its ended attempts, in the order of their ids and seats
      x-role: agent
      parameters:
        - $ref: '#/components/parameters/after_attempt'
        - $ref: '#/components/parameters/seat'
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Folders'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Say which of those it found in another state
      x-role: agent
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Folders'}}}
      responses:
        '204':
          description: No content
        default: {$ref: '#/components/responses/Error'}
  /v1/agent/folders/needed:
    get:
      summary: The attempts whose folders unfinished jobs need
      x-role: agent
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/NeededFolders'}}}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session:
      description: A browser's. It reads what a member can, and changes only jobs and groups.
      type: apiKey
      in: cookie
      name: __Host-berth-PORT
  responses:
    Error:
      description: The message says what happened and what to do. After 429 or 503, try
        again in as many seconds as Retry-After says.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
  parameters:
    with_archive:
      name: archive
      in: query
      description: With 0, no tar archive is made of its files. One is made only of up to 2 GiB and 100,000 files.
      schema: {type: integer}
    digests:
      name: digests
      in: query
      description: Up to 64, with commas between. Each piece of the answer is its digest, its size in eight hexadecimal digits, and a zstd frame.
      schema: {type: string}
    check: {name: check, in: query, description: 1 after a damaged answer, schema: {type: integer}}
    more: {name: more, in: query, description: 1 if more pieces follow anyway, schema: {type: integer}}
    after_attempt: {name: after, in: query, schema: {type: string}}
    show:
      name: show
      in: query
      description: With 1, the owner too gets the variables that are credentials only by name, and a task's spec has its values filled in.
      schema: {type: integer}
    key:
      name: Idempotency-Key
      in: header
      description: Up to 200 bytes. For 30 days, a repeat does nothing, and gets the first answer
        again with an Idempotent-Replayed header.
      schema: {type: string}
    secrets:
      name: Berth-Secrets
      in: header
      description: The JSON of Secrets in base64, in the order of the spec's names.
      schema: {type: string}
    signature:
      name: Berth-Signature
      in: header
      description: The JSON of a Signature in base64.
      schema: {type: string}
    member:
      name: user
      in: query
      description: An admin can name another member.
      schema: {type: string}
    archive:
      name: digest
      in: query
      required: true
      schema: {type: string}
    name:
      name: name
      in: path
      required: true
      schema: {type: string}
    id:
      name: id
      in: path
      required: true
      schema: {type: integer}
    group_id:
      name: id
      in: path
      required: true
      description: g3, or 3
      schema: {type: string}
    group:
      name: group
      in: query
      description: only this group's tasks
      schema: {type: string}
    fold:
      name: fold
      in: query
      description: 1 for one row for each group that has a matching task, with its counts in tasks
      schema: {type: integer}
    seat:
      name: seat
      in: query
      description: which task of a pack, from 0
      schema: {type: integer}
    digest:
      name: digest
      in: path
      required: true
      description: SHA-256, in hexadecimal
      schema: {type: string}
    attempt:
      name: attempt
      in: path
      required: true
      schema: {type: string}
    offset:
      name: offset
      in: query
      description: in bytes
      schema: {type: integer}
    size:
      name: size
      in: query
      description: of the whole; the body's if absent
      schema: {type: integer}
    wait:
      name: wait
      in: query
      description: seconds to wait for a change; at most 25 count
      schema: {type: integer}
    while:
      name: while
      in: query
      description: states, with commas between
      schema: {type: string}
    text:
      name: text
      in: query
      description: words that a job must all have, as for berth history; a private job's command only for its owner
      schema: {type: string}
    user:
      name: user
      in: query
      schema: {type: string}
    mine:
      name: mine
      in: query
      description: 1 for the caller's own
      schema: {type: integer}
    cluster:
      name: cluster
      in: query
      schema: {type: string}
    project:
      name: project
      in: query
      schema: {type: string}
    state:
      name: state
      in: query
      description: states, with commas between
      schema: {type: string}
    since:
      name: since
      in: query
      description: of submission; RFC 3339, a date, or an age such as 7d
      schema: {type: string}
    until:
      name: until
      in: query
      description: as since
      schema: {type: string}
    report_since:
      name: since
      in: query
      description: RFC 3339, a date, or an age such as 7d
      schema: {type: string}
    zone:
      name: zone
      in: query
      description: the time zone of dates and days, such as Europe/Riga; by default UTC
      schema: {type: string, maxLength: 64}
    utc_offset:
      name: utc_offset
      in: query
      description: minutes ahead of UTC; used without a zone, or if the server does not know the zone
      schema: {type: integer, minimum: -840, maximum: 840, multipleOf: 15}
    allocation:
      name: allocation
      in: query
      description: CLUSTER/ACCOUNT; or CLUSTER, if the allocation has no account or is the only one there
      schema: {type: string}
    alive_since:
      name: alive_since
      in: query
      description: unfinished, or ended since then
      schema: {type: string}
    before:
      name: before
      in: query
      description: an id; the last of one page gives the next
      schema: {type: integer}
    limit:
      name: limit
      in: query
      description: from 1 to 1000
      schema: {type: integer}
  schemas:
    Error:
      type: object
      properties:
        error: {type: string}
        message: {type: string}
        protocol: {type: integer, description: That the server speaks with Berth's own programs}
        first_answer: {type: object, description: To the request that first had this Idempotency-Key}
    AuditEntry:
      type: object
      properties:
        id: {type: integer}
        at: {type: string, format: date-time}
        user: {type: [string, 'null']}
        via: {type: string}
        address: {type: [string, 'null']}
        action: {type: string}
        target: {type: [string, 'null']}
        owner: {type: [string, 'null']}
        details: {type: [string, 'null']}
    Health:
      type: object
      properties:
        status: {type: string}
        version: {type: string}
    Redemption:
      type: object
      properties:
        code: {type: string}
        agent: {type: boolean}
    LoginResult:
      type: object
      properties:
        token: {type: string}
        user: {type: string}
        cluster: {type: [string, 'null']}
        admin: {type: boolean}
        shared: {type: boolean}
        unconfirmed: {type: [string, 'null'], description: The code that must confirm this login}
    NewLink:
      type: object
      properties:
        read_only: {type: boolean}
    Link:
      type: object
      properties:
        code: {type: string}
    Session:
      type: object
      properties:
        user: {type: string}
        admin: {type: boolean}
        read_only: {type: boolean}
        version: {type: string, description: The server's}
    File:
      type: object
      properties:
        number: {type: integer}
        path: {type: string}
        size: {type: integer}
        too_large: {type: boolean, description: 'over 2 GiB, so that only its pieces can be had'}
    ZipRequest:
      type: object
      properties:
        jobs: {type: array, items: {type: string}, description: 'from 1 to 10,000 ids of jobs'}
    ZipPlan:
      type: object
      properties:
        awaited: {type: integer, description: jobs whose files are on their way; ask again}
        to_ask:
          type: array
          items: {type: string}
          description: your jobs whose files only their cluster has; a new fetch asks for them
        absent:
          type: array
          items: {type: string}
          description: sentences that say which jobs have no files in the zip, and why
        files: {type: integer}
        bytes: {type: integer, description: before compression}
        refusal: {type: [string, 'null'], description: why there can be no zip now}
    LogExtent:
      type: object
      properties:
        size: {type: integer}
        cut: {type: [string, 'null'], description: 'a sentence, if the job printed more than this'}
    Invitation:
      type: object
      properties:
        invite: {type: string}
    NewUser:
      type: object
      properties:
        name: {type: string}
        admin: {type: boolean}
    User:
      type: object
      properties:
        name: {type: string}
        admin: {type: boolean}
        disabled: {type: boolean}
        logged_in: {type: boolean}
    Subjects:
      type: array
      items: {enum: [jobs, idle, credits, agents]}
    NewWebhook:
      type: object
      properties:
        name: {type: string}
        url: {type: string, description: A secret; no answer repeats it}
        user: {type: string, description: Only what concerns this member}
        about: {$ref: '#/components/schemas/Subjects'}
    WebhookChange:
      description: What is left out stays as it is.
      type: object
      properties:
        url: {type: string}
        about: {$ref: '#/components/schemas/Subjects'}
    ContactChange:
      description: What is left out stays as it is.
      type: object
      properties:
        email: {type: string, description: An empty one removes the address}
        about: {$ref: '#/components/schemas/Subjects'}
    Receiver:
      description: A webhook, or a member's mailbox.
      type: object
      properties:
        name: {type: [string, 'null'], description: Of a webhook}
        user: {type: [string, 'null']}
        address: {type: [string, 'null'], description: Of a webhook only the scheme and host}
        about: {$ref: '#/components/schemas/Subjects'}
        waiting: {type: integer}
        delivered: {type: integer}
        delivered_at: {type: [string, 'null'], format: date-time}
        problem: {type: [string, 'null'], description: With the last try}
    Contact:
      type: object
      properties:
        mail: {$ref: '#/components/schemas/Receiver'}
        reachable: {type: boolean, description: Whether mail or a webhook takes news of their jobs}
    ScraperToken:
      type: object
      properties:
        token: {type: string}
    NewAgent:
      type: object
      properties:
        cluster: {type: string}
        shared: {type: boolean}
    SiteReport:
      type: object
      properties:
        cluster_id: {type: [string, 'null'], description: The scheduler's own name for the cluster}
        profile: {type: [string, 'null'], description: YAML of at most 64 KiB}
    Site:
      description: An agent that has joined and is not revoked. Only its owner is shown its login.
      type: object
      properties:
        cluster: {type: string}
        owner: {type: string}
        online: {type: boolean}
        host: {type: [string, 'null']}
        login: {$ref: '#/components/schemas/Login'}
        cluster_id: {type: [string, 'null']}
        profile: {type: [string, 'null']}
    Agent:
      type: object
      properties:
        id: {type: integer}
        cluster: {type: string}
        owner: {type: string}
        state: {enum: [invited, online, offline, revoked]}
        host: {type: [string, 'null']}
        scheduler: {type: [string, 'null']}
        shared: {type: boolean}
        serves: {type: array, items: {type: string}}
        seen_at: {type: [string, 'null'], format: date-time}
    Overview:
      description: Each task of a group counts as a job. In the two lists, a group is one row.
      type: object
      properties:
        clusters: {type: array, items: {$ref: '#/components/schemas/Cluster'}}
        clusters_usable: {type: integer, description: Those whose state is online}
        gpus_free: {type: integer, description: On those clusters}
        gpus_total: {type: integer, description: On those clusters}
        jobs_running: {type: integer}
        gpus_used: {type: integer, description: By the running jobs}
        jobs_waiting: {type: integer, description: At the server or in a scheduler's queue}
        direct_queued: {type: integer, description: 'Of those, the direct jobs that have never started'}
        active: {type: array, items: {$ref: '#/components/schemas/Job'}, description: 'Seven unfinished jobs, running ones first'}
        ended: {type: array, items: {$ref: '#/components/schemas/Job'}, description: The seven that ended last}
    Cluster:
      type: object
      properties:
        name: {type: string}
        scheduler: {type: [string, 'null']}
        state: {enum: [online, not yours, scheduler down, offline, not joined], description: For the caller}
        online: {type: boolean, description: Anyone's agent there is}
        serves_you: {type: boolean}
        stale: {type: boolean, description: What is free and queued is only the last that was known}
        gpus_free: {type: integer}
        gpus_total: {type: integer}
        surveyed_at: {type: [string, 'null'], format: date-time}
        gpus: {type: array, items: {$ref: '#/components/schemas/ClusterGpus'}}
        offers: {type: array, items: {$ref: '#/components/schemas/ClusterOffer'}}
    ClusterGpus:
      type: object
      properties:
        model: {type: string}
        memory_gb: {type: integer}
        free: {type: integer}
        total: {type: integer}
        ours: {type: integer, description: How many run the lab's jobs}
        queued: {type: [integer, 'null'], description: Null where the site hides its queue}
    ClusterOffer:
      type: object
      properties:
        name: {type: string}
        partition: {type: [string, 'null']}
        gpu: {type: [string, 'null']}
        gpu_mem_gb: {type: integer}
        max_time_s: {type: integer}
        gpus_free: {type: integer}
        gpus_total: {type: integer}
        queued: {type: [integer, 'null'], description: Null where the site hides its queue}
        preemptible: {type: boolean}
    Resources:
      description: Totals for the whole job. What is absent is left to the cluster; no gpus means none.
      type: object
      properties:
        nodes: {type: integer}
        tasks: {type: integer}
        cpus: {type: integer}
        gpus: {type: integer}
        mem_mib: {type: integer}
        time_s: {type: integer}
        gpu_models: {type: array, items: {type: string}}
        gpu_mem_gb: {type: integer}
        whole_nodes: {type: boolean}
    Spec:
      description: A job has a script with its script_path, or a command in argv. variables are NAME=VALUE.
      type: object
      properties:
        name: {type: string}
        project: {type: string}
        tags: {type: array, items: {type: string}}
        resources: {$ref: '#/components/schemas/Resources'}
        clusters: {type: array, items: {type: string}}
        script: {type: string, contentEncoding: base64}
        script_path: {type: string}
        argv: {type: array, items: {type: string}}
        variables: {type: array, items: {type: string}}
        files: {type: string, description: The digest of a tree}
        snapshot: {type: string, description: Or of a tar archive}
        start: {type: string, description: The folder in there that the job starts in}
        needs: {$ref: '#/components/schemas/Needs'}
        manner: {$ref: '#/components/schemas/ScriptOptions'}
        options: {type: array, items: {type: string}}
        chdir: {type: string}
        fetch: {type: array, items: {type: string}}
        fetch_is_default: {type: boolean, description: The patterns are from berth.yaml; one may match nothing}
        secrets: {type: array, items: {type: string}}
        tasks: {$ref: '#/components/schemas/Tasks'}
        policy: {$ref: '#/components/schemas/Policy'}
        git: {type: object, properties: {commit: {type: string}, dirty: {type: boolean}}}
        private:
          description: Others then get 403 from the routes below the job, its group and its fetches.
          type: boolean
        credentials: {$ref: '#/components/schemas/CredentialFiles'}
        masked: {type: boolean, description: In a colleague's copy that lacks a credential; it is refused}
        borrowed_folder: {type: boolean, description: In a colleague's copy with chdir or from; it is refused}
    Tasks:
      description: With an array or a sweep, a spec makes a group.
      type: object
      properties:
        array: {type: string, description: 'such as 1-100:2,200%10'}
        sweeps: {type: array, items: {type: string}, description: 'NAME=VALUE,VALUE'}
        pack: {type: integer}
        only: {type: string, description: 'the places of the tasks to run, from 0, such as 3,7-9'}
        chain: {type: boolean, description: Each index goes on from the files of the one before}
    Policy:
      description: after has ids such as "12" and "g3", whose files the job takes. from is such a job, whose code it has too.
      type: object
      properties:
        race: {type: integer}
        prefer: {enum: [speed, credits]}
        after: {type: array, items: {type: string}}
        from: {type: integer}
        files_of: {type: array, items: {type: string}, description: As after; but they need only end}
        continues: {type: integer, description: Such a job; its outputs count as this one's}
        takes: {type: array, items: {type: string}, description: 'ID:PATTERN, ID:none or none'}
        move: {type: boolean}
        retry: {type: integer}
        resume: {type: integer}
        interactive: {type: boolean}
        notify: {type: array, items: {enum: [start, end, fail, timeout]}}
        after_any: {type: array, items: {type: string}, description: They must end in any way}
        after_fail: {type: array, items: {type: string}, description: They must end without success}
        after_each: {type: array, items: {type: string}, description: Groups; the task of the same index must succeed}
        singleton: {type: boolean, description: Its owner's earlier jobs of that name must end}
        hold: {type: boolean}
        begin_at: {type: [string, 'null'], format: date-time}
    Needs:
      type: object
      properties:
        offer: {type: string}
        account: {type: string}
        env: {type: string, description: A name in a profile or a file as typed}
        environment: {$ref: '#/components/schemas/EnvironmentFile'}
        data: {type: array, items: {type: string}, description: 'Versions, as in ada/digits:3; or names in the agents'' profiles'}
        site: {$ref: '#/components/schemas/SiteLines'}
        prepare: {type: boolean}
        lines: {$ref: '#/components/schemas/HeaderLines'}
        longest: {type: boolean, description: Without time_s it gets all that is allowed}
        preemptible: {type: boolean, description: It may run where the site can end it}
    EnvironmentFile:
      description: An environment that agents build from one of the job's files.
      type: object
      properties:
        path: {type: string, description: 'Ends in .yml, .yaml, uv.lock, .txt or .sif'}
        digest: {type: string, description: A SHA-256 that changes with all that the file names}
        bytes: {type: integer, description: The size of an image}
    Environment:
      description: What a job's built environment has. Null for any other job.
      type: [object, 'null']
      properties:
        file: {type: string}
        digest: {type: string}
        platform: {type: [string, 'null']}
        packages: {type: array, items: {type: string}}
    Build:
      type: object
      properties:
        id: {type: string}
        cluster: {type: [string, 'null']}
        user: {type: string}
        file: {type: string}
        digest: {type: string}
        platform: {type: string}
        cuda: {type: integer, description: 'The major version that was declared, or 0'}
        state: {enum: [waiting, building, ready, failed, damaged, removing]}
        started_at: {type: [string, 'null'], format: date-time}
        used_at: {type: [string, 'null'], format: date-time}
        build_s: {type: integer}
        bytes: {type: integer}
        folder: {type: string}
        log: {type: [string, 'null'], description: The end of the log of a build that went wrong}
    BuildReport:
      type: object
      properties:
        builds: {type: array, items: {$ref: '#/components/schemas/Build'}}
    Versions:
      type: object
      properties:
        platform: {type: string}
        packages: {type: array, items: {type: string}}
        is_pinned: {type: boolean, description: These packages stand and are only recorded}
    EnvironmentRemoval:
      type: object
      properties:
        name: {type: string, description: A file or the start of a digest}
        clusters: {type: array, items: {type: string}}
    HeaderLines:
      description: The lines of a script's header, and the figures that they state.
      type: object
      properties:
        scheduler: {type: [string, 'null']}
        list: {type: array, items: {$ref: '#/components/schemas/HeaderLine'}}
        stated: {$ref: '#/components/schemas/Resources'}
        bases: {$ref: '#/components/schemas/Bases'}
        most_nodes: {type: integer}
        all_memory: {type: boolean}
        gpus_unsaid: {type: boolean}
        uses_gpus: {type: boolean}
        model_by_queue: {type: boolean}
    HeaderLine:
      type: object
      properties:
        kind: {enum: [own, harmless, home, nodelist, exclude, constraint, nodes, tasks, cpus, gpus, memory]}
        option: {type: string}
        value: {type: [string, 'null']}
    Bases:
      description: What each figure was stated for.
      type: object
      properties:
        tasks: {enum: [all, node, task, cpu, gpu]}
        gpus: {enum: [all, node, task, cpu, gpu]}
        cpus: {enum: [all, node, task, cpu, gpu]}
        memory: {enum: [all, node, task, cpu, gpu]}
    SiteLines:
      description: They apply where an offer matches them, and are dropped elsewhere.
      type: object
      properties:
        queue: {type: string}
        qos: {type: string}
        account: {type: string}
        group_list: {type: string}
    ScriptOptions:
      description: output and error are file name patterns of sbatch.
      type: object
      properties:
        dialect: {type: string}
        shell: {type: string}
        output: {type: string}
        error: {type: string}
        appends: {type: boolean}
        signal: {type: string, description: 'as sbatch takes it, such as B:USR1@120'}
        input: {type: string}
        folder: {type: string, description: To change into first}
        signal_is_own: {type: boolean, description: The signal is the header's}
        berth_ids: {type: boolean, description: '%j is the id that Berth gives'}
    Secrets:
      description: Each is NAME=VALUE.
      type: object
      properties:
        values: {type: array, items: {type: string}}
        salt: {type: string, description: Random text that goes into a signature's digest of them}
    Signature:
      description: >-
        Empty for a job that is not signed. The signed text is six lines, each with its line feed:
        "berth job 1", the SHA-256 of the spec's bytes in hexadecimal, nonce, signed_ms, secrets
        and from. An absent member is an empty line.
      type: object
      properties:
        key: {type: string, description: '"ed25519-" and the public key in base64'}
        nonce: {type: string, description: 32 random hexadecimal digits}
        signed_ms: {type: integer}
        secrets: {type: string, description: 'SHA-256 of the salt and the values, each with a NUL'}
        from: {type: string, description: The nonce of the job in whose folder it runs}
        value: {type: string, format: byte}
    SignedJob:
      type: object
      properties:
        spec: {type: string, format: byte}
        signature: {$ref: '#/components/schemas/Signature'}
    Confirmation:
      type: object
      properties:
        code: {type: string}
    CredentialFiles:
      description: Only the job's owner and its agent get the archive and the key. The archive is a
        tar.zst, encrypted with AES-256-CTR from a counter of zero, and is sent as a snapshot is.
      type: object
      properties:
        paths: {type: array, items: {type: string}, description: The first 100}
        archive: {type: string, description: Its digest}
        key: {type: string, description: In hexadecimal}
    FolderState:
      description: purged is by the site or by hand, expired by the agent's keep, and cleaned by its owner.
      enum: [there, purged, expired, cleaned]
    Folders:
      type: object
      properties:
        folders: {type: array, items: {$ref: '#/components/schemas/Folder'}}
    Folder:
      type: object
      properties:
        attempt_id: {type: string}
        seat: {type: integer}
        path: {type: [string, 'null']}
        state: {$ref: '#/components/schemas/FolderState'}
        bytes: {type: [integer, 'null']}
    NeededFolders:
      type: object
      properties:
        attempt_ids: {type: array, items: {type: string}}
    Missing:
      type: object
      properties:
        missing: {type: array, items: {type: string}}
    Wants:
      type: object
      properties:
        pieces: {type: array, items: {type: object, properties: {fetch: {type: integer}, digest: {type: string}}}}
    Inputs:
      description: include/berth/wire/files.h describes the jobs and the links between them.
      type: object
      properties:
        lead: {type: integer}
        jobs: {type: array, items: {type: object}}
        links: {type: array, items: {type: object}}
        files: {type: [string, 'null']}
        snapshot: {type: [string, 'null']}
    DataPlace:
      type: object
      properties:
        cluster: {type: string}
        path: {type: string, description: It starts with / or ~/; a name of the profiles has none}
        full_path: {type: string, description: Without ~; once the agent has looked}
        may_copy: {type: boolean}
        as_is: {type: boolean, description: Also files that look like credentials may be copied}
        signer: {type: string}
        signature: {type: string, description: 'Ed25519 in base64, of the lines "berth data add 1", OWNER/NAME, the cluster in lower case, may_copy and as_is as in "1 0", and the path'}
    DataRules:
      description: What is left out stays as it is.
      type: object
      properties:
        share: {type: boolean}
        unshare: {type: boolean}
        only: {type: array, items: {type: string}, description: The clusters that it may be copied to; or just "any"}
    DataChange:
      description: It has either a tree or a place.
      type: object
      properties:
        reference: {type: string, description: The request fails unless the version gets this one}
        tree: {type: string, description: Each entry's folder must be an entry too; no link may lead out}
        file: {type: string, description: If the set is one file; its name in the tree}
        files: {type: integer}
        bytes: {type: integer, description: Held against the quota}
        signer: {type: string}
        signature: {type: string, description: 'Ed25519 in base64, of the lines "berth data push 1", reference, tree and file'}
        place: {$ref: '#/components/schemas/DataPlace'}
        rules: {$ref: '#/components/schemas/DataRules'}
    DataRemoval:
      description: Without clusters, version or old, the whole set goes.
      type: object
      properties:
        owner: {type: string}
        clusters: {type: array, items: {type: string}, description: Only its copies there}
        version: {type: integer}
        old: {type: boolean, description: All versions but the newest}
    DataReferences:
      type: object
      properties:
        references: {type: array, items: {type: string}}
    DataVersion:
      type: object
      properties:
        name: {type: string}
        owner: {type: [string, 'null'], description: null for a name of the profiles}
        reference: {type: string}
        version: {type: [integer, 'null']}
        files: {type: [integer, 'null']}
        bytes: {type: [integer, 'null']}
        shared: {type: boolean}
        only: {type: array, items: {type: string}}
        created_at: {type: [string, 'null'], format: date-time}
        kept_until: {type: [string, 'null'], format: date-time, description: null for the newest version}
        places: {type: array, items: {$ref: '#/components/schemas/DataPlace'}}
        copies: {type: array, items: {type: object, properties: {cluster: {type: string}, missing_bytes: {type: integer}}}}
        may_copy: {type: boolean}
        is_unchecked: {type: boolean, description: The agent has yet to look at the place that was added}
        is_removed: {type: boolean, description: Since that place has a problem}
        problem: {type: [string, 'null']}
    DataContents:
      type: object
      properties:
        full_path: {type: [string, 'null']}
        tree: {type: [string, 'null']}
        file: {type: [string, 'null']}
        files: {type: integer}
        bytes: {type: integer}
        problem: {type: [string, 'null']}
    DataInventory:
      type: object
      properties:
        copies: {type: array, items: {type: object, properties: {tree: {type: string}, missing_bytes: {type: [integer, 'null']}}}}
    Space:
      type: object
      properties:
        cluster: {type: [string, 'null'], description: null for the server}
        jobs: {type: integer}
        bytes: {type: integer}
        unmeasured: {type: integer, description: Folders whose size is not known yet}
        cache_bytes: {type: [integer, 'null']}
        data_bytes: {type: integer, description: In a cluster's copies of data sets}
        quota: {type: integer}
        online: {type: boolean}
        pending: {type: integer, description: Requests that its agent has yet to answer}
    Cleaning:
      description: What is left out does not narrow it.
      type: object
      properties:
        ids: {type: array, items: {type: string}}
        clusters: {type: array, items: {type: string}}
        ended_before: {type: [string, 'null'], format: date-time}
        server: {type: boolean}
        cache_only: {type: boolean}
        dry_run: {type: boolean}
    FetchRequest:
      type: object
      properties:
        patterns: {type: array, items: {type: string}}
    Fetch:
      type: object
      properties:
        id: {type: integer}
        cluster: {type: string}
        done: {type: boolean}
        stale: {type: boolean}
        result: {$ref: '#/components/schemas/FetchResult'}
        folder_state: {$ref: '#/components/schemas/FolderState'}
    FetchResult:
      type: object
      properties:
        tree: {type: [string, 'null']}
        start: {type: [string, 'null'], description: The folder of that tree that the job started in}
        digest: {type: [string, 'null'], description: Of the same files as a tar archive}
        archive_size: {type: integer}
        missing: {type: array, items: {type: string}, description: Patterns that did not bring all that they name}
        in_place: {type: boolean}
        mask: {type: [string, 'null'], description: Only from an agent}
        written_bytes: {type: [integer, 'null']}
        inherited_bytes: {type: [integer, 'null']}
        files: {type: integer}
        bytes: {type: integer}
        left_out: {type: array, items: {type: string}}
        problem: {type: [string, 'null']}
        credentials: {$ref: '#/components/schemas/CredentialFiles'}
        purged: {type: boolean, description: Files that the agent staged in that folder are gone}
    Receipt:
      type: object
      properties:
        ids: {type: array, items: {type: integer}}
        group: {type: [string, 'null']}
        notes: {type: array, items: {type: string}, description: What was settled or dropped}
        status:
          type: object
          description: Only if it was asked for. It is as the job was when this receipt was made.
          properties:
            id: {type: integer}
            state: {type: string}
            cluster: {type: [string, 'null']}
            reason: {type: [string, 'null']}
    Hold:
      type: object
      properties:
        was_held: {type: boolean}
        is_leaving: {type: boolean, description: A scheduler still has it and may yet start it}
    Cancellation:
      type: object
      properties:
        force: {type: boolean}
    Job:
      description: Lists leave out the attempts. The cost is null if the cluster is unmetered.
      type: object
      properties:
        id: {type: integer}
        group: {type: [string, 'null']}
        name: {type: string}
        user: {type: string}
        project: {type: [string, 'null']}
        tags: {type: array, items: {type: string}}
        state: {enum: [waiting, queued, running, succeeded, failed, timeout, cancelled, lost]}
        cluster: {type: [string, 'null']}
        scheduler_id: {type: [string, 'null']}
        gpus: {type: integer}
        gpu_model: {type: [string, 'null']}
        exit_code: {type: [integer, 'null']}
        reason: {type: [string, 'null'], description: 'A sentence, or the code of a cause: gpu_oom'}
        detail: {type: [string, 'null'], description: The line that decided the cause}
        advice: {type: [string, 'null'], description: What to try next}
        gpu_use: {$ref: '#/components/schemas/GpuUse'}
        environment: {$ref: '#/components/schemas/Environment'}
        submitted_at: {type: string, format: date-time}
        started_at: {type: [string, 'null'], format: date-time}
        ended_at: {type: [string, 'null'], format: date-time}
        gpu_hours: {type: number}
        cost: {type: [number, 'null']}
        cost_unit: {type: [string, 'null']}
        origin: {type: string, description: 'berth, or direct: it then has no spec, log or files'}
        private: {type: boolean}
        command: {type: [string, 'null'], description: 'Its first 1,024 bytes; null if it is hidden'}
        stale: {type: boolean}
        resources: {$ref: '#/components/schemas/Resources'}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        task: {type: [string, 'null']}
        place: {type: [integer, 'null']}
        tasks: {$ref: '#/components/schemas/TaskCounts'}
        cancelled: {type: boolean, description: Someone has asked for that; it may still be stopping}
        purged_at: {type: [string, 'null'], format: date-time}
        files_kept_until: {type: [string, 'null'], format: date-time, description: Of one job; by --keep-files}
        log_kept_until: {type: [string, 'null'], format: date-time, description: Of one job; by --keep-logs}
        held: {type: boolean}
        files_of: {type: array, items: {type: string}, description: The jobs and groups that it took files from however they ended}
        data: {type: array, items: {type: string}, description: As in its spec's needs}
        time_limit_s: {type: [integer, 'null'], description: 'What the scheduler holds, or else what was asked for'}
        peak_mem_mib: {type: [integer, 'null'], description: Of its last run on its first node}
        cpu_efficiency: {type: [integer, 'null'], description: Likewise; in percent}
        redone_by: {type: [integer, 'null'], description: "If it did not succeed: its owner's rerun of it that succeeded, or else the latest"}
        redone_state: {type: [string, 'null'], description: The state of that job}
        needs_rerun: {type: boolean, description: 'It ended without success, and so did that rerun, if there is one'}
    ComparedJob:
      description: The members up to needs_rerun are as in a Job.
      type: object
      properties:
        id: {type: integer}
        group: {type: [string, 'null']}
        place: {type: [integer, 'null']}
        name: {type: string}
        state: {type: string}
        cancelled: {type: boolean}
        held: {type: boolean}
        stale: {type: boolean}
        cluster: {type: [string, 'null']}
        ended_at: {type: [string, 'null'], format: date-time}
        gpu_hours: {type: number}
        cost: {type: [number, 'null']}
        cost_unit: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        redone_by: {type: [integer, 'null']}
        redone_state: {type: [string, 'null']}
        needs_rerun: {type: boolean}
        index: {type: [integer, 'null'], description: In its array}
        values: {type: object, additionalProperties: {type: string}, description: 'Of its sweeps, as they were typed'}
        step: {type: [number, 'null'], description: The last that it wrote}
        metrics: {type: object, additionalProperties: {type: [number, 'null']}, description: The last value of each; null if that was not finite}
        curves: {type: array, items: {type: string}, description: The metrics that it wrote more than once}
        metrics_at: {type: [string, 'null'], format: date-time, description: When the server last got any}
        note: {type: [string, 'null'], description: 'What could not be read, and why'}
        hidden: {type: boolean, description: 'It is private to another member, so it has no values or metrics here'}
    Curve:
      type: object
      properties:
        id: {type: integer}
        curve:
          type: object
          properties:
            has_steps: {type: boolean, description: 'If not, the steps count the values from 1'}
            points:
              description: Up to 500, in the order of writing. Each is a step, a value or null, and the number of values before it.
              type: array
              items: {type: array, items: {type: [number, 'null']}}
    TaskCounts:
      description: In a job, all are 0 unless the row stands for a group.
      type: object
      properties:
        total: {type: integer}
        waiting: {type: integer}
        queued: {type: integer}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        timeout: {type: integer}
        cancelled: {type: integer}
        lost: {type: integer}
    Group:
      type: object
      properties:
        id: {type: string}
        name: {type: string}
        user: {type: string}
        state: {enum: [waiting, queued, running, succeeded, failed, timeout, cancelled, lost]}
        reason: {type: [string, 'null']}
        tasks: {$ref: '#/components/schemas/TaskCounts'}
        clusters: {type: array, items: {type: string}}
        submitted_at: {type: [string, 'null'], format: date-time}
        started_at: {type: [string, 'null'], format: date-time}
        ended_at: {type: [string, 'null'], format: date-time}
        gpu_hours: {type: number}
        gate_s: {type: number}
        private: {type: boolean}
        cancelled: {type: boolean, description: Someone has cancelled all that had not ended}
        held: {type: boolean, description: Any of its tasks is}
        stale: {type: boolean, description: The agent of an unfinished task is offline}
        purged_at: {type: [string, 'null'], format: date-time}
    Why:
      type: object
      properties:
        summary: {type: string}
        clusters: {type: array, items: {$ref: '#/components/schemas/Wait'}}
        advice: {type: array, items: {type: string}}
    Wait:
      type: object
      properties:
        cluster: {type: string}
        offer: {type: [string, 'null']}
        standing: {enum: [now, queue, wait, never]}
        queued: {type: boolean}
        reason: {type: string}
        scheduler_reason: {type: [string, 'null']}
        scheduler_id: {type: [string, 'null']}
    ShellAccess:
      type: object
      properties:
        cluster: {type: string}
        scheduler: {type: string}
        login: {$ref: '#/components/schemas/Login'}
        folder: {type: string}
        work: {type: [string, 'null']}
        scheduler_id: {type: [string, 'null']}
        node: {type: [string, 'null']}
    Login:
      type: object
      properties:
        host: {type: [string, 'null']}
        account: {type: [string, 'null']}
        ssh: {type: [string, 'null']}
        forwards: {type: boolean}
    GpuUse:
      description: Of the job's latest run; null if it was not sampled. Lists leave it out.
      type: [object, 'null']
      properties:
        utilisation: {type: [integer, 'null'], description: Percent; the mean over time and GPUs}
        peak_memory_mib: {type: [integer, 'null'], description: Of the fullest GPU}
        memory_mib: {type: [integer, 'null'], description: That one GPU has}
        idle: {type: boolean}
        note: {type: [string, 'null']}
        samples: {type: array, maxItems: 120, items: {$ref: '#/components/schemas/GpuSample'}}
    GpuRecord:
      type: object
      properties:
        gpus: {type: integer, description: That are sampled}
        gpus_used: {type: integer, description: That were ever busy}
        utilisation: {type: [integer, 'null']}
        peak_memory_mib: {type: [integer, 'null']}
        memory_mib: {type: [integer, 'null']}
        measured_s: {type: integer, description: For which utilisation is known}
        idle_gpu_s: {type: integer, description: Summed over the GPUs}
        idle_s: {type: integer, description: For which all have been idle now}
        samples: {type: array, maxItems: 120, items: {$ref: '#/components/schemas/GpuSample'}}
    GpuSample:
      description: The mean utilisation and the peak of memory since the sample before.
      type: object
      properties:
        at_s: {type: integer}
        utilisation: {type: [integer, 'null']}
        memory_mib: {type: [integer, 'null']}
    Attempt:
      type: object
      properties:
        cluster: {type: string}
        offer: {type: string}
        state: {type: string}
        scheduler_id: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        cause: {type: [string, 'null'], description: The code of what the job failed of there}
        folder: {type: [string, 'null']}
        created_at: {type: string, format: date-time}
        ended_at: {type: [string, 'null'], format: date-time}
        runs: {type: array, items: {$ref: '#/components/schemas/Run'}}
        dropped: {type: array, items: {type: string}}
        rival: {type: boolean}
        gate_s: {type: number}
        gpu_hours: {type: number}
        cost: {type: [number, 'null']}
        cost_unit: {type: [string, 'null']}
        account: {type: [string, 'null']}
        folder_state: {$ref: '#/components/schemas/FolderState'}
        folder_gone_at: {type: [string, 'null'], format: date-time}
        folder_kept_until: {type: [string, 'null'], format: date-time, description: By the agent's keep}
        children: {type: array, items: {$ref: '#/components/schemas/Child'}}
    Child:
      description: A job that the script sent to the scheduler from its folder.
      type: object
      properties:
        seat: {type: integer, description: Which task of a pack sent it; otherwise 0}
        scheduler_id: {type: string, description: 'The waiting tasks of an array may be one range, such as 14_[2-5]'}
        name: {type: [string, 'null']}
        state: {enum: [queued, running, succeeded, failed, timeout, cancelled, lost]}
        exit_code: {type: [integer, 'null']}
    Run:
      type: object
      properties:
        number: {type: integer}
        node: {type: [string, 'null']}
        started_at: {type: string, format: date-time}
        ended_at: {type: [string, 'null'], format: date-time}
    Choice:
      type: object
      properties:
        cluster: {type: string}
        scheduler: {type: [string, 'null']}
        work_dir: {type: [string, 'null']}
        offer: {$ref: '#/components/schemas/Offer'}
        standing: {enum: [now, queue, wait, never]}
        reason: {type: string}
        shape: {$ref: '#/components/schemas/Shape'}
        price: {type: [number, 'null']}
        price_unit: {type: [string, 'null']}
        poll_s: {type: integer}
        login: {$ref: '#/components/schemas/Login'}
    Balance:
      description: granted and spent are of the current period. A debt from the last counts as spent.
      type: object
      properties:
        cluster: {type: string}
        account: {type: [string, 'null']}
        unit: {type: string}
        granted: {type: number}
        spent: {type: number}
        held: {type: number}
        available: {type: number}
        overdraft: {type: number}
        starts: {type: string, format: date-time}
        renew: {enum: [month, quarter, year, null]}
        site_balance: {type: [number, 'null']}
        site_balance_at: {type: [string, 'null'], format: date-time}
        difference: {type: [number, 'null'], description: "what the site has left, less what the ledger has"}
        renew_amount: {type: [number, 'null']}
        renewed_at: {type: [string, 'null'], format: date-time, description: When the previous period expired}
        period: {$ref: '#/components/schemas/PeriodDetails'}
        usable: {type: number, description: The highest price at which a job would be placed now}
        limited_by_site: {type: boolean, description: The site's balance allows less than the ledger}
        outlook: {enum: [unknown, not-started, expired, used-up, runs-out, expires-unused, lasts]}
        unspent: {type: number, description: 'By the ledger or the site, whichever is lower'}
        burn_per_day: {type: number}
        runs_out: {type: [string, 'null'], format: date-time}
        expires_unused: {type: [number, 'null']}
        warnings: {type: array, items: {type: string}}
        expires: {type: [string, 'null'], format: date-time}
    PeriodDetails:
      type: object
      properties:
        debt: {type: number, description: From the previous period; part of spent}
        adjustments: {type: number, description: Charged to match the site's balance; part of spent}
        written_off: {type: number, description: At the end of the previous period}
    Statement:
      description: closing = opening + granted + adjusted - charged - written_off
      type: object
      properties:
        cluster: {type: string}
        account: {type: [string, 'null']}
        unit: {type: string}
        opening: {type: number}
        granted: {type: number}
        adjusted: {type: number}
        charged: {type: number}
        written_off: {type: number}
        closing: {type: number}
        used: {type: number, description: The cost in /v1/usage for the same dates}
    Grant:
      type: object
      properties:
        cluster: {type: string}
        account: {type: string}
        unit: {type: string}
        amount: {type: number}
        expires: {type: string, format: date-time}
        starts: {type: string, format: date-time}
        overdraft: {type: number}
        renew: {enum: [month, quarter, year, never]}
        zone: {type: string, description: 'With expires, a name such as Europe/Riga. Renewals keep the time of day there; without it, in UTC'}
    AllocationKey:
      type: object
      properties:
        cluster: {type: string}
        account: {type: string}
    Day:
      description: The current period's totals at the end of a day.
      type: object
      properties:
        day: {type: string, format: date}
        granted: {type: number}
        spent: {type: number}
    Rate:
      description: Only a profile's rate has the last four; an admin cannot send them.
      type: object
      properties:
        cluster: {type: [string, 'null']}
        gpu: {type: [string, 'null']}
        gpu_hour: {type: [number, 'null']}
        cpu_hour: {type: [number, 'null']}
        cpu_divisor: {type: integer, description: cpu_hour is the price of this many CPUs}
        gb_hour: {type: [number, 'null']}
        combine: {enum: [sum, max, gpu-plus-max, null]}
        whole_nodes: {enum: [exclusive, several, always, never, null]}
        rounding: {enum: [none, down, up, null]}
        node_cpus: {type: integer}
        partition: {type: [string, 'null']}
        unit: {type: [string, 'null']}
        stated_by: {type: [string, 'null']}
        kept: {type: boolean}
    RateKey:
      type: object
      properties:
        cluster: {type: string}
        gpu: {type: string}
    NewBudget:
      type: object
      properties:
        user: {type: string}
        project: {type: string}
        per: {enum: [total, month]}
        gpu_hours: {type: number}
    Budget:
      type: object
      properties:
        user: {type: [string, 'null']}
        project: {type: [string, 'null']}
        per: {enum: [total, month]}
        gpu_hours: {type: number}
        used: {type: number}
        held: {type: number}
        available: {type: number}
    Usage:
      description: The key is null for jobs without a project, or without GPUs.
      type: object
      properties:
        key: {type: [string, 'null']}
        gpu_hours: {type: number}
        idle_gpu_hours: {type: number}
        costs: {type: array, items: {$ref: '#/components/schemas/Cost'}}
    UsageReport:
      type: object
      properties:
        rows: {type: array, items: {$ref: '#/components/schemas/Usage'}}
        total: {$ref: '#/components/schemas/Usage'}
    Cost:
      type: object
      properties:
        unit: {type: string}
        amount: {type: number}
    BalanceReport:
      description: With a problem, the agent's earlier figures stand.
      type: object
      properties:
        figures: {type: array, items: {$ref: '#/components/schemas/SiteBalance'}}
        problem: {type: [string, 'null']}
    SiteBalance:
      type: object
      properties:
        account: {type: [string, 'null']}
        unit: {type: [string, 'null']}
        available: {type: number}
        reserved: {type: [number, 'null']}
        credit_limit: {type: [number, 'null']}
    Entry:
      description: A charge that corrects an earlier one has a note, and can be negative.
      type: object
      properties:
        id: {type: integer, description: In the order of writing}
        at: {type: string, format: date-time, description: 'Of a charge, when the use ended'}
        cluster: {type: string}
        account: {type: [string, 'null']}
        kind: {enum: [grant, hold, release, charge]}
        category: {enum: [grant, renewal, write-off, adjustment, hold, release, charge]}
        amount: {type: number}
        unit: {type: string}
        job: {type: [integer, 'null']}
        user: {type: string}
        note: {type: [string, 'null']}
    StoredSize:
      type: object
      properties:
        size: {type: integer}
    Offer:
      type: object
      properties:
        name: {type: [string, 'null']}
        partition: {type: [string, 'null']}
        gpu: {type: [string, 'null']}
        gres: {type: [string, 'null']}
        gpu_mem_gb: {type: integer}
        cpus_per_gpu: {type: integer}
        max_time_s: {type: integer}
        default_time_s: {type: integer}
        max_gpus: {type: integer}
        account: {type: [string, 'null']}
        options: {type: array, items: {type: string}}
        accounts: {type: array, items: {type: string}}
        qos: {type: array, items: {$ref: '#/components/schemas/Qos'}}
        min_cpus_per_gpu: {type: integer}
        max_cpus_per_gpu: {type: integer}
        mem_per_cpu_mib: {type: integer}
        prepare: {enum: ['no', also, only, login]}
        feature: {type: [string, 'null']}
        queued: {type: integer}
        gpus_used: {type: integer}
        default_account: {type: [string, 'null']}
        ignores_memory: {type: boolean}
        hides_queue: {type: boolean, description: Then queued counts only the account's own jobs}
        is_stopped: {type: boolean, description: Its partition or queue starts no jobs now}
        needs_account: {type: boolean}
        preemptible: {type: boolean}
        gpus_per_node: {type: integer}
        cuda: {type: [string, 'null']}
        rules: {type: object, description: What the scheduler adds to a request. Its keys may change., additionalProperties: true}
    Qos:
      type: object
      properties:
        name: {type: string}
        max_time_s: {type: integer}
        min_gpus: {type: integer}
        max_gpus: {type: integer}
        max_cpus: {type: integer}
        max_nodes: {type: integer}
        min_cpus: {type: integer}
        min_nodes: {type: integer}
        max_mem_mib: {type: integer}
        needs_reservation: {type: boolean}
        accounts: {type: array, items: {type: string}}
        preemptible: {type: boolean}
        surcharge: {type: integer, description: 'Its usage factor less 1, in millionths'}
    Shape:
      type: object
      properties:
        nodes: {type: integer}
        gpus: {type: integer}
        time_s: {type: integer}
        tasks: {type: integer}
        cpus_per_task: {type: integer}
        mem_per_node_mib: {type: integer}
        whole_nodes: {type: boolean}
        terms: {$ref: '#/components/schemas/SiteOptions'}
        expected: {$ref: '#/components/schemas/Allotment'}
    Allotment:
      description: What the scheduler is expected to give the job, on all its nodes together.
      type: object
      properties:
        gpus: {type: integer}
        cpus: {type: integer}
        mem_mib: {type: integer}
        whole_nodes: {type: boolean}
        has_billing: {type: boolean}
        billing: {type: integer, description: Slurm's own price of an hour}
        surcharge: {type: integer, description: 'The usage factor less 1, in millionths'}
    SiteOptions:
      type: object
      properties:
        qos: {type: [string, 'null']}
        account: {type: [string, 'null']}
        group_list: {type: [string, 'null']}
        dropped: {type: array, items: {type: string}}
        avoid: {type: [string, 'null']}
        exclude: {type: [string, 'null']}
        constraint: {type: [string, 'null']}
        away: {type: boolean}
        any_of: {type: array, items: {type: string}}
        gpu_form: {enum: [as_written, gres, count]}
        runs_anyway: {type: boolean}
    AgentInstance:
      type: object
      properties:
        protocol: {type: integer}
        instance: {type: string}
        host: {type: string}
    Poll:
      type: object
      properties:
        epoch: {type: integer, description: The last for which it has replayed its journal}
        sender: {$ref: '#/components/schemas/AgentInstance'}
        version: {type: integer}
        stamp: {type: [string, 'null'], description: Of the last answer that it had}
        since: {type: integer, description: Only the orders that changed after this version; 0 for all}
        after: {type: [string, 'null'], description: The next of the last answer}
    Recovery:
      type: object
      properties:
        restored_at: {type: [string, 'null'], format: date-time}
        backup_at: {type: [string, 'null'], format: date-time}
        held: {type: integer}
        agents: {type: array, items: {$ref: '#/components/schemas/RecoveringAgent'}}
    RecoveringAgent:
      type: object
      properties:
        id: {type: integer}
        cluster: {type: string}
        owner: {type: string}
        state: {enum: [awaited, unable, answered, released, given_up]}
        problem: {type: [string, 'null']}
        held: {type: integer}
        taken_back: {type: integer}
        strays: {type: array, items: {type: string}}
    JournalReplay:
      type: object
      properties:
        epoch: {type: integer}
        agent_id: {type: integer, description: The id that it had when it wrote the journal}
        since: {type: integer, description: From when the journal is whole}
        entries: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/JournalEntry'}}
        peers: {type: array, items: {$ref: '#/components/schemas/PeerAgent'}}
        last: {type: boolean}
    JournalEntry:
      type: object
      properties:
        order: {$ref: '#/components/schemas/Order'}
        at_ms: {type: integer}
        never_ran: {type: boolean}
    PeerAgent:
      type: object
      properties:
        id: {type: integer}
        cluster: {type: string}
        owner: {type: string}
        shared: {type: boolean}
    EpochInfo:
      type: object
      description: Times in milliseconds. If the epoch is not the poll's, the agent must replay its journal.
      properties:
        lab: {type: integer, description: When it was founded}
        epoch: {type: integer, description: 'When it was last restored, or 0'}
        since: {type: integer, description: When that backup was made}
        now: {type: integer}
        agent_id: {type: integer}
        peers: {type: array, items: {$ref: '#/components/schemas/PeerAgent'}}
    JobSummary:
      type: object
      properties:
        user: {type: string}
        name: {type: string}
        project: {type: [string, 'null']}
        private: {type: boolean}
        submitted_ms: {type: integer}
    Orders:
      type: object
      properties:
        epoch_info: {$ref: '#/components/schemas/EpochInfo'}
        version: {type: integer}
        lease_s: {type: integer, description: The agent must stop acting this long after it sent the poll}
        orders: {type: array, maxItems: 50, items: {$ref: '#/components/schemas/Order'}}
        next: {type: [string, 'null'], description: For the after of the next page; null on the last}
        dropped: {type: array, items: {type: string}, description: The attempts that have ended}
        count: {type: integer, description: How many orders the agent has in all}
        fetches: {type: array, items: {$ref: '#/components/schemas/FetchOrder'}}
        supplies: {type: array, items: {$ref: '#/components/schemas/FetchOrder'}}
        unwanted_builds: {type: array, items: {type: string}}
        data: {type: object, description: include/berth/wire/data.h describes it}
        stamp: {type: string, description: Shows the server if its database has gone back in time}
    FetchOrder:
      type: object
      properties:
        id: {type: integer}
        attempt_id: {type: string}
        job_id: {type: integer}
        patterns: {type: array, items: {type: string}}
        kind: {enum: [results, named, outputs, clean, cache_size, cache_clean]}
        seat: {type: integer}
        start: {type: [string, 'null']}
        job_has_ended: {type: boolean}
        attempt_has_ended: {type: boolean}
        folder: {type: [string, 'null']}
    Order:
      type: object
      properties:
        attempt_id: {type: string}
        job_id: {type: integer}
        want: {enum: [run, withdraw, stop]}
        permit: {type: boolean}
        submitted: {type: boolean}
        offer: {$ref: '#/components/schemas/Offer'}
        shape: {$ref: '#/components/schemas/Shape'}
        group: {type: integer}
        task: {type: [integer, 'null']}
        tries: {type: integer}
        pinned_folder: {type: [string, 'null']}
        in_place: {type: boolean}
        resumed: {type: boolean}
        has_inputs: {type: boolean}
        is_large: {type: boolean}
        data: {type: array, items: {type: string}}
        pack: {type: integer}
        rival: {type: boolean}
        job_summary: {$ref: '#/components/schemas/JobSummary'}
        seats: {type: array, items: {$ref: '#/components/schemas/SeatOrder'}}
        placed_ms: {type: integer}
        followed_until_ms: {type: integer, description: Send the log as it grows until then}
        log_request: {type: integer, description: Not 0 while a reader waits for the rest of the log}
    SeatOrder:
      type: object
      properties:
        job_id: {type: integer}
        task: {type: [integer, 'null']}
        stop: {type: boolean}
    SurveyMessage:
      type: object
      properties:
        sender: {$ref: '#/components/schemas/AgentInstance'}
        survey: {$ref: '#/components/schemas/Survey'}
    Survey:
      type: object
      properties:
        scheduler: {type: string}
        work_dir: {type: string}
        serves: {type: array, items: {type: string}}
        poll_s: {type: integer}
        max_queued: {type: integer}
        age_ms: {type: integer}
        offers: {type: array, items: {$ref: '#/components/schemas/Offer'}}
        nodes: {type: array, items: {$ref: '#/components/schemas/Nodes'}}
        envs: {type: array, items: {type: string}}
        data: {type: array, items: {type: string}}
        signers: {type: array, items: {type: string}}
        races: {type: boolean}
        login: {$ref: '#/components/schemas/Login'}
        rates: {type: array, items: {$ref: '#/components/schemas/Rate'}}
        keep_s: {type: integer}
        keeps_outputs: {type: boolean}
        kinds: {type: array, items: {$ref: '#/components/schemas/NodeKind'}}
    NodeKind:
      description: Nodes of one partition that a script's lines can tell apart only by name.
      type: object
      properties:
        partition: {type: [string, 'null']}
        offers: {type: array, items: {type: string}}
        features: {type: array, items: {type: string}}
        gres: {type: array, items: {type: string}}
        hosts: {type: array, items: {type: string}}
    Nodes:
      description: count nodes that are alike; the other figures are for each.
      type: object
      properties:
        offers: {type: array, items: {type: string}}
        count: {type: integer}
        gpus: {type: integer}
        cpus: {type: integer}
        mem_mib: {type: integer}
        gpus_free: {type: integer}
        cpus_free: {type: integer}
        mem_free_mib: {type: integer}
    Import:
      description: >
        With ends_listing, every run that is in the queue has now been sent; with read, every run that
        ended in that period. Times are by the cluster's clock.
      type: object
      properties:
        now_ms: {type: integer}
        folders: {type: string, description: A digest of the profile's map; a new one has the past read again}
        runs: {type: array, maxItems: 200, items: {$ref: '#/components/schemas/DirectRun'}}
        ends_listing: {type: boolean}
        read: {$ref: '#/components/schemas/Period'}
    ImportReceipt:
      description: read is all that this agent has read of its scheduler's records.
      type: object
      properties:
        read: {$ref: '#/components/schemas/Period'}
        warning: {type: [string, 'null']}
    Period:
      type: object
      properties:
        since: {type: [string, 'null'], format: date-time}
        until: {type: [string, 'null'], format: date-time}
    DirectRun:
      description: >
        One stay of a job on its nodes, known by id, submitted_at and number. A run that is
        restarted follows an earlier one of its job, and one that is interrupted may have a later one.
      type: object
      properties:
        id: {type: string}
        submitted_at: {type: string, format: date-time}
        number: {type: integer}
        restarted: {type: boolean}
        interrupted: {type: boolean}
        name: {type: string}
        account: {type: [string, 'null']}
        partition: {type: [string, 'null']}
        folder: {type: [string, 'null']}
        member: {type: [string, 'null']}
        nodes: {type: [string, 'null']}
        gpu_model: {type: [string, 'null']}
        resources: {$ref: '#/components/schemas/Resources'}
        state: {enum: [queued, running, succeeded, failed, timeout, cancelled, lost]}
        reason: {type: [string, 'null']}
        exit_code: {type: [integer, 'null']}
        started_at: {type: [string, 'null'], format: date-time}
        ended_at: {type: [string, 'null'], format: date-time}
        elapsed_s: {type: integer, description: Less any time that it was suspended}
        attempt_id: {type: [string, 'null'], description: "Of its attempt, if the job is one of Berth's"}
        is_recorded: {type: boolean, description: 'It is from accounting, which outweighs the queue'}
        counts_gpus: {type: boolean, description: 'The record has its gres, so no GPUs means none'}
        qos: {type: [string, 'null']}
        has_billing: {type: boolean}
        billing: {type: integer, description: Slurm's own price of an hour}
        surcharge: {type: integer, description: "Its QoS's usage factor less 1, in millionths"}
    Reports:
      type: object
      properties:
        epoch: {type: integer, description: Of the orders that they answer}
        now_ms: {type: integer}
        reports: {type: array, items: {$ref: '#/components/schemas/Report'}}
    Report:
      type: object
      properties:
        attempt_id: {type: string}
        stage: {enum: [assigned, queued, running, ended]}
        outcome: {enum: [none, succeeded, failed, timeout, cancelled, lost, declined, returned, withdrawn]}
        scheduler_id: {type: [string, 'null']}
        folder: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        exit_code: {type: [integer, 'null']}
        runs: {type: array, items: {$ref: '#/components/schemas/ReportedRun'}}
        arrived: {type: boolean}
        gate_ms: {type: integer}
        cause: {type: [string, 'null']}
        detail: {type: [string, 'null']}
        seats: {type: array, items: {$ref: '#/components/schemas/SeatReport'}}
        children: {type: array, items: {$ref: '#/components/schemas/Child'}}
        summary: {$ref: '#/components/schemas/Summary'}
        offer: {type: [string, 'null']}
        gpu: {type: [string, 'null']}
        gpu_mem_gb: {type: integer}
    Summary:
      type: object
      properties:
        peak_mem_mib: {type: integer}
        cpu_percent: {type: integer}
        cancels: {enum: [none, waiting, all]}
    SeatReport:
      type: object
      properties:
        folder: {type: [string, 'null']}
        outcome: {enum: [none, succeeded, failed, timeout, cancelled, lost]}
        reason: {type: [string, 'null']}
        exit_code: {type: [integer, 'null']}
        ended_ms: {type: integer}
        cause: {type: [string, 'null']}
        detail: {type: [string, 'null']}
        summary: {$ref: '#/components/schemas/Summary'}
    ReportedRun:
      type: object
      properties:
        number: {type: integer}
        node: {type: [string, 'null']}
        started_ms: {type: integer}
        ended_ms: {type: integer}
