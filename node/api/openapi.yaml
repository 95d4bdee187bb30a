openapi: 3.1.0
info:
  title: Grove's local API
  version: "1"
  description: >-
    HTTP/1.1 on the Unix socket node.sock in a node's home. Whoever can open that socket acts as the node's user.
    A system node has a second socket, whose callers reach only their own jobs.
    A request with a body must state its Content-Length. Answers may gain fields without a new version.
    A node that is stopping hangs up without an answer. docs/api.md has examples.
servers:
  - {url: "http://grove", description: Any host name will do.}
tags:
  - {name: jobs, description: "Submitting jobs, and reading their results."}
  - {name: grid, description: The node and its grid.}
  - {name: binary, description: "The command line's forms. They carry any bytes, and may change with any release."}

paths:
  /jobs:
    post:
      operationId: submit
      tags: [jobs]
      summary: Submit a job. The answer comes once it is on disk.
      parameters: [$ref: "#/components/parameters/attached"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
      responses: {"200": {$ref: "#/components/responses/Submitted"}, default: {$ref: "#/components/responses/Error"}}
    get:
      operationId: jobs
      tags: [jobs]
      summary: List the user's jobs, from all their nodes.
      parameters:
        - {name: all, in: query, description: "Adds other users' jobs, for an admin.", schema: {type: boolean}}
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/recent:
    get:
      operationId: recent
      tags: [jobs]
      summary: List the user's newest 100 jobs, the unfinished before any other, and count them all.
      responses:
        "200": {description: The jobs., content: {application/json: {schema: {$ref: "#/components/schemas/Recent"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job:
    parameters: [$ref: "#/components/parameters/job"]
    get:
      operationId: status
      tags: [jobs]
      summary: Say how far a job has come.
      responses: {"200": {$ref: "#/components/responses/Status"}, default: {$ref: "#/components/responses/Error"}}
    delete:
      operationId: remove
      tags: [jobs]
      summary: Delete a job. Without force, it must have ended and been collected.
      parameters: [$ref: "#/components/parameters/force"]
      responses: {"200": {$ref: "#/components/responses/Status"}, default: {$ref: "#/components/responses/Error"}}
  /job/results:
    get:
      operationId: results
      tags: [jobs]
      summary: Stream the tasks that have ended, with what they printed.
      description: >-
        An answer that stops before a line with last or error was cut off. Ask again with the last line's job, and its
        cursor as after, arrival and copy. A task that was cancelled has no result.
      parameters:
        - $ref: "#/components/parameters/job"
        - {name: follow, in: query, description: Go on until the job ends., schema: {type: boolean}}
        - {name: order, in: query, schema: {$ref: "#/components/schemas/Order"}}
        - {name: after, in: query, description: "By index: leave out tasks up to this one.", schema: {type: integer, minimum: 0}}
        - {name: through, in: query, description: "By index: the last task wanted.", schema: {type: integer, minimum: 0}}
        - {name: arrival, in: query, description: From a cursor., schema: {type: integer, minimum: 0}}
        - {name: copy, in: query, description: From a cursor., schema: {type: string}}
      responses:
        "200": {description: One JSON value on each line., content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Results"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/output:
    get:
      operationId: output
      tags: [jobs]
      summary: Give all that a task which has ended wrote to one stream.
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/task"
        - {name: stream, in: query, schema: {enum: [stdout, stderr], default: stdout}}
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
  /job/files:
    get:
      operationId: files
      tags: [jobs]
      summary: List what a task which has ended created or changed.
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/task"]
      responses:
        "200": {description: In the order of their paths., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/File"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/file:
    get:
      operationId: file
      tags: [jobs]
      summary: Give the content of one of those files.
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/task"
        - {name: path, in: query, required: true, schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
  /job/why:
    get:
      operationId: why
      tags: [jobs]
      summary: Explain where a job's tasks went, and what the queued ones wait for.
      parameters: [$ref: "#/components/parameters/job"]
      responses:
        "200": {description: The explanation., content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/timeline:
    get:
      operationId: timeline
      tags: [jobs]
      summary: Say when and where a job's finished tasks ran, in a size that does not grow with the job's.
      parameters: [$ref: "#/components/parameters/job"]
      responses:
        "200": {description: The timeline., content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/safety:
    get:
      operationId: safety
      tags: [jobs]
      summary: Wait up to 2 s for a job to have its keepers. Only its origin answers.
      parameters: [$ref: "#/components/parameters/job"]
      responses:
        "200": {description: Whether it would outlive this node., content: {application/json: {schema: {$ref: "#/components/schemas/Safety"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/cancel:
    post:
      operationId: cancel
      tags: [jobs]
      summary: Stop a job, and keep its results. One that has ended stays as it is.
      parameters: [$ref: "#/components/parameters/job"]
      responses: {"200": {$ref: "#/components/responses/Status"}, default: {$ref: "#/components/responses/Error"}}
  /job/retry:
    post:
      operationId: retry
      tags: [jobs]
      summary: Queue again what failed or was cancelled. Only the job's origin answers.
      parameters:
        - $ref: "#/components/parameters/job"
        - {name: hash, in: query, description: An uploaded catalog to replace the inputs., schema: {type: string}}
      responses:
        "200": {description: The retry is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Retried"}}}}
        default: {$ref: "#/components/responses/Error"}
  /job/collected:
    post:
      operationId: collected
      tags: [jobs]
      summary: Note that the user has had the results of a job that has ended, so that it may expire.
      parameters: [$ref: "#/components/parameters/job"]
      responses: {"200": {$ref: "#/components/responses/Status"}, default: {$ref: "#/components/responses/Error"}}

  /info:
    get:
      operationId: info
      tags: [grid]
      summary: Describe the node. It answers even while it starts.
      responses:
        "200": {description: The node., content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: description
      tags: [grid]
      summary: Give this description.
      responses:
        "200": {description: OpenAPI 3.1., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes:
    get:
      operationId: nodes
      tags: [grid]
      summary: Survey the grid, which costs two messages for each node.
      responses:
        "200": {description: "By site, cluster and name.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Node"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /usage:
    get:
      operationId: usage
      tags: [grid]
      summary: Count what nodes have given to submitters.
      description: An admin sees everything. Anyone else sees all that their own nodes gave, and what they have had of the others.
      parameters:
        - {name: here, in: query, description: Count only this node., schema: {type: boolean}}
      responses:
        "200": {description: The counts., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /reach:
    get:
      operationId: reach
      tags: [grid]
      summary: Say how other nodes reach this one.
      responses:
        "200": {description: Its addresses and links., content: {application/json: {schema: {$ref: "#/components/schemas/Reach"}}}}
        default: {$ref: "#/components/responses/Error"}
  /delays:
    get:
      operationId: delays
      tags: [grid]
      summary: Give the round trips that the node forecasts and has measured.
      responses:
        "200": {description: The most recently used link first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Delay"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /migrations:
    get:
      operationId: migrations
      tags: [grid]
      summary: List the tasks that lately went from one node to another.
      responses:
        "200": {description: Newest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Migration"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /welcome:
    get:
      operationId: welcome
      tags: [grid]
      summary: Say whether the node runs other nodes' tasks now.
      responses: {"200": {$ref: "#/components/responses/Welcome"}, default: {$ref: "#/components/responses/Error"}}
    put:
      operationId: wish
      tags: [grid]
      summary: Pause, drain or resume the node.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Wish"}}}}
      responses: {"200": {$ref: "#/components/responses/Welcome"}, default: {$ref: "#/components/responses/Error"}}
  /invite:
    post:
      operationId: invite
      tags: [grid]
      summary: Make a token that admits nodes. Only an admin can.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Terms"}}}}
      responses:
        "200": {description: A secret., content: {application/json: {schema: {$ref: "#/components/schemas/Invitation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /order:
    post:
      operationId: order
      tags: [grid]
      summary: Revoke a node, or change its role. Only an admin can.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
      responses:
        "200": {description: The order is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Ordered"}}}}
        default: {$ref: "#/components/responses/Error"}
  /leave:
    post:
      operationId: leave
      tags: [grid]
      summary: Take the node out of its grid for good, and stop it.
      parameters: [$ref: "#/components/parameters/force"]
      responses:
        "200": {description: The node hangs up after it once its home is free., content: {application/json: {schema: {$ref: "#/components/schemas/Left"}}}}
        default: {$ref: "#/components/responses/Error"}
  /down:
    post:
      operationId: down
      tags: [grid]
      summary: Stop the node.
      responses:
        "200": {description: Empty. The node hangs up once its home is free., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}

  /inputs:
    post:
      operationId: offerInputs
      tags: [binary]
      summary: Offer an encoded catalog of files. The answer has the place of each entry that the node lacks, in four bytes.
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
    put:
      operationId: uploadInputs
      tags: [binary]
      summary: Send each such place, followed by its content. The hash is the catalog's, and the answer is empty.
      parameters: [$ref: "#/components/parameters/hash"]
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
  /jobs/binary:
    post:
      operationId: submitBinary
      tags: [binary]
      summary: Submit a Spec in the wire form, after its inputs.
      parameters: [$ref: "#/components/parameters/attached"]
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses: {"200": {$ref: "#/components/responses/Submitted"}, default: {$ref: "#/components/responses/Error"}}
  /job/spec:
    get:
      operationId: spec
      tags: [binary]
      summary: Give a job's Spec in the wire form.
      parameters: [$ref: "#/components/parameters/job"]
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
  /job/catalog:
    get:
      operationId: catalog
      tags: [binary]
      summary: Give the encoded catalog that a job was submitted with. Only its origin answers.
      parameters: [$ref: "#/components/parameters/job"]
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}
  /job/tasks:
    get:
      operationId: tasks
      tags: [binary]
      summary: Stream every task, queued and running ones too, as frames whose bodies are JSON arrays of Task.
      parameters: [$ref: "#/components/parameters/job"]
      responses: {"200": {$ref: "#/components/responses/Frames"}, default: {$ref: "#/components/responses/Error"}}
  /job/watch:
    post:
      operationId: watch
      tags: [binary]
      summary: Stream results, as frames whose bodies are in the wire form.
      parameters: [$ref: "#/components/parameters/job"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Watch"}}}}
      responses: {"200": {$ref: "#/components/responses/Frames"}, default: {$ref: "#/components/responses/Error"}}
  /job/blob:
    get:
      operationId: blob
      tags: [binary]
      summary: Give an output that is too large to be inside its result.
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/hash"]
      responses: {"200": {$ref: "#/components/responses/Bytes"}, default: {$ref: "#/components/responses/Error"}}

components:
  parameters:
    job: {name: job, in: query, required: true, description: "An ID, the start of one, a name, or last.", schema: {type: string}}
    task: {name: task, in: query, required: true, description: Its index., schema: {type: integer, minimum: 1}}
    hash: {name: hash, in: query, required: true, description: SHA-256., schema: {type: string, pattern: "^[0-9a-f]{64}$"}}
    force: {name: force, in: query, schema: {type: boolean}}
    attached:
      {name: attached, in: query, description: "The results will be read as they come, so the job gets keepers only if it lasts.", schema: {type: boolean}}

  requestBodies:
    Bytes: {required: true, content: {application/octet-stream: {}}}

  responses:
    Error: {description: The node did not do it., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Status: {description: The job., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
    Submitted: {description: The job is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
    Welcome: {description: The node's state., content: {application/json: {schema: {$ref: "#/components/schemas/Welcome"}}}}
    Bytes: {description: Byte for byte., content: {application/octet-stream: {}}}
    Frames:
      description: Each frame is a Frame in JSON and then a body, both after their length in four bytes, big-endian.
      content: {application/octet-stream: {}}

  # Each object has the name of its type in node/api. Fields that end in _s are seconds.
  schemas:
    Time: {type: string, format: date-time}
    Strings: {type: array, items: {type: string}}
    State: {enum: [queued, running, succeeded, failed, cancelled]}
    NodeState: {enum: [up, busy, paused, draining, down]}
    Order: {enum: [index, arrival], default: index}
    Cause:
      description: docs/commands.md explains each.
      enum: [down, no_slots, volunteer, unconfined, label, cpus, memory, gpus, net, share, disk, gang, cannot_run, shunned, voted,
        owner, paused, draining, busy, slow_link, slow_node, undecided]

    Error:
      type: object
      required: [kind, message]
      properties:
        kind:
          description: The status is 400 for invalid, 404 for not_found, 403 for refused, and otherwise 500.
          enum: [invalid, not_found, refused, failed, unreachable, missing]
        message: {type: string, description: For people.}

    Job:
      type: object
      description: The node reads nothing from the submitter's disk or environment.
      additionalProperties: false
      required: [command]
      properties:
        command: {type: array, items: {type: string}, minItems: 1, description: "The program and its arguments, with placeholders."}
        shell: {type: boolean, description: "The command is one string, a line for /bin/sh."}
        wasm: {type: boolean, description: The program is a WebAssembly module among the files.}
        values: {type: array, items: {$ref: "#/components/schemas/Values"}, description: "Groups multiply, the last varying fastest."}
        files: {type: array, items: {$ref: "#/components/schemas/Input"}}
        env: {type: object, additionalProperties: {type: string}, description: "PATH is /usr/local/bin:/usr/bin:/bin unless it is here."}
        cpus: {type: integer, minimum: 0}
        memory_bytes: {type: integer, minimum: 0}
        gpus: {type: integer, minimum: 0}
        net: {type: boolean}
        require: {$ref: "#/components/schemas/Strings", description: "Labels, as KEY=VALUE."}
        shares: {$ref: "#/components/schemas/Strings", description: Absolute paths that a node must share.}
        time_limit_s: {type: number, minimum: 0}
        name: {type: string}
        retries: {type: integer, minimum: 0}
        priority: {type: integer}
        after: {$ref: "#/components/schemas/Strings", description: "Jobs that must succeed first, whose files this one gets."}
        ranks: {type: integer, minimum: 0}
        volunteers: {type: boolean}
        verify: {type: integer, minimum: 0}
        checkpoint: {type: string}
    Values:
      type: object
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        list: {type: array, items: {type: string}, minItems: 1}
        range: {$ref: "#/components/schemas/Range"}
        table: {$ref: "#/components/schemas/Table"}
    Range:
      type: object
      additionalProperties: false
      required: [first, last]
      properties: {first: {type: integer}, last: {type: integer}, step: {type: integer, minimum: 1, default: 1}}
    Table:
      type: object
      description: Each row is a task, whose cells replace {COLUMN}.
      additionalProperties: false
      required: [columns, rows]
      properties:
        columns: {$ref: "#/components/schemas/Strings"}
        rows: {type: array, items: {$ref: "#/components/schemas/Strings"}}
    Input:
      type: object
      description: A file in the tasks' folders, with text or base64.
      additionalProperties: false
      required: [path]
      properties:
        path: {type: string, description: "Relative, with slashes."}
        text: {type: string}
        base64: {type: string, contentEncoding: base64}
        executable: {type: boolean}
        tasks: {type: array, items: {type: integer, minimum: 1}, description: "The tasks that get it; by default all."}
    Submitted:
      type: object
      required: [id]
      properties: {id: {type: string}}

    Recent:
      type: object
      required: [jobs, total, unfinished]
      properties:
        jobs: {type: array, description: Newest first., items: {$ref: "#/components/schemas/Status"}}
        total: {type: integer, description: Of all the user's jobs.}
        unfinished: {type: integer, description: Likewise.}

    Progress:
      type: object
      description: The five counts add up to total.
      required: [state, total, queued, running, succeeded, failed, cancelled]
      properties:
        state: {$ref: "#/components/schemas/State"}
        total: {type: integer}
        queued: {type: integer}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        cancelled: {type: integer}
        remaining_s: {type: number, description: A prediction.}
    Status:
      type: object
      allOf: [$ref: "#/components/schemas/Progress"]
      required: [id, safe, user, remote, origin, keepers, name, command, submitted, run_s, cpu_s, collected, nodes, clusters]
      properties:
        id: {type: string}
        safe: {type: boolean, description: It would outlive its origin.}
        user: {type: string}
        caller: {type: integer, description: "The user ID of the account that gave it to a system node, unless that was the node's owner."}
        remote: {type: boolean, description: "It was submitted on another node, or by another account."}
        origin: {$ref: "#/components/schemas/Holder"}
        keepers: {type: array, items: {$ref: "#/components/schemas/Holder"}}
        name: {type: string}
        command: {$ref: "#/components/schemas/Strings", description: A very long one is cut short.}
        submitted: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        run_s: {type: number, description: Summed over the results.}
        cpu_s: {type: number}
        collected: {type: boolean}
        held: {type: boolean, description: It waits for the jobs that it comes after.}
        reason: {type: string, description: "What it waits for, or why Grove cancelled it."}
        nodes: {type: array, items: {$ref: "#/components/schemas/Share"}}
        clusters: {type: array, items: {$ref: "#/components/schemas/Share"}}
        disagreements: {type: integer, description: Tasks that nodes gave different answers for.}
        dissenters: {type: array, items: {$ref: "#/components/schemas/Dissent"}}
        estimate: {$ref: "#/components/schemas/Estimate"}
        behaviour: {$ref: "#/components/schemas/Behaviour"}
    Holder:
      type: object
      description: A node with a copy of a job.
      required: [id]
      properties: {id: {type: string}, name: {type: string}}
    Share:
      type: object
      description: The results that came from one node or cluster.
      required: [cluster, site, tasks]
      properties: {node: {type: string}, cluster: {type: string}, site: {type: string}, tasks: {type: integer}}
    Dissent:
      type: object
      description: The answers of one node that were not accepted.
      required: [node, tasks]
      properties: {node: {type: string}, tasks: {type: integer}}
    Estimate:
      type: object
      description: What one task takes on a node as fast as the origin.
      required: [expected_s, upper_s, basis]
      properties: {expected_s: {type: number}, upper_s: {type: number}, basis: {enum: [history, tasks]}}
    Behaviour:
      type: object
      required: [description, states, transitions, shares, peak_memory_bytes]
      properties:
        description: {type: string}
        states: {type: array, items: {$ref: "#/components/schemas/BehaviourState"}}
        transitions: {type: array, items: {type: array, items: {type: number}}, description: The chance of going from each state to each.}
        shares: {$ref: "#/components/schemas/TimeShares"}
        peak_memory_bytes: {type: integer}
    BehaviourState:
      type: object
      required: [label, time_s, share]
      properties: {label: {type: string}, time_s: {type: number}, share: {type: number}}
    TimeShares:
      type: object
      description: What is left of 1 was spent waiting.
      required: [compute, io, communication]
      properties: {compute: {type: number}, io: {type: number}, communication: {type: number}}
    Why:
      type: object
      allOf: [$ref: "#/components/schemas/Status"]
      required: [considered, obstacles]
      properties:
        considered: {type: array, items: {$ref: "#/components/schemas/Offer"}, description: Nearest first.}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: Empty unless tasks are queued.}
        suspending: {$ref: "#/components/schemas/Strings", description: Nodes that run its tasks and have suspended guests.}
        warning: {type: string, description: It could not start even on an idle grid.}
        shunned: {$ref: "#/components/schemas/Strings"}
    Offer:
      type: object
      description: What the origin predicted when a node offered its slots.
      required: [node, cluster, site, within, speed, round_trip_s, transfer_s, there_s, here_s, given]
      properties:
        node: {type: string}
        cluster: {type: string}
        site: {type: string}
        within: {type: string, description: "cluster, site or grid."}
        speed: {type: number, description: As a multiple of the origin's.}
        round_trip_s: {type: number}
        transfer_s: {type: number}
        there_s: {type: number, description: How soon a task would end on that node.}
        here_s: {type: [number, "null"], description: How soon if it stayed in the queue.}
        given: {type: integer}
        refusal: {$ref: "#/components/schemas/Cause"}
    Obstacle:
      type: object
      required: [cause, nodes, free_slots, examples]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        lacks: {type: string, description: The label or the path.}
        nodes: {type: integer}
        free_slots: {type: integer}
        examples: {$ref: "#/components/schemas/Strings"}
    Timeline:
      type: object
      required: [start, step_s, lanes, spans, failed, running, unread]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        step_s: {type: number, description: The length of each of a lane's steps.}
        lanes: {type: array, items: {$ref: "#/components/schemas/Lane"}}
        spans: {type: array, items: {$ref: "#/components/schemas/Span"}, description: "Every result of a small job, and none of a large one."}
        failed: {type: array, items: {type: integer}, description: The first few such tasks.}
        running: {type: array, items: {$ref: "#/components/schemas/RunningTask"}, description: The first few.}
        unread: {type: integer, description: Results that are left out so far. Each request reads more of them.}
    Lane:
      type: object
      description: A node or, if those are too many, a cluster, a site or the grid. The names below that level are empty.
      required: [site, cluster, node, tasks, busy, failures]
      properties:
        site: {type: string}
        cluster: {type: string}
        node: {type: string}
        tasks: {type: integer}
        busy: {type: array, items: {type: number}, description: The mean number of tasks that ran in each step.}
        failures: {type: array, items: {type: integer}}
    Span:
      type: object
      description: When one task ran, from the timeline's start.
      required: [index, lane, start_s, end_s, failed]
      properties: {index: {type: integer}, lane: {type: integer}, start_s: {type: number}, end_s: {type: number}, failed: {type: boolean}}
    RunningTask:
      type: object
      required: [index, node]
      properties: {index: {type: integer}, node: {type: string}}
    Safety:
      type: object
      required: [safe]
      properties: {safe: {type: boolean}, reason: {type: string}}
    Retried:
      type: object
      required: [id, tasks, from]
      properties:
        id: {type: string}
        tasks: {type: integer, description: That are queued again.}
        from: {$ref: "#/components/schemas/Cursor", description: Only new results come after it.}

    Results:
      type: object
      required: [job, results, cursor, last]
      properties:
        job: {type: string}
        results: {type: array, items: {$ref: "#/components/schemas/Result"}, description: Empty if only the progress is news.}
        progress: {$ref: "#/components/schemas/Progress"}
        cursor: {$ref: "#/components/schemas/Cursor"}
        last: {type: boolean}
        error: {$ref: "#/components/schemas/Error"}
    Cursor:
      type: object
      description: A place among results. By arrival it holds only on its copy; any other starts again.
      required: [arrival, index]
      properties: {arrival: {type: integer}, copy: {type: string}, index: {type: integer}}
    Task:
      type: object
      required: [index, state, node, cluster, site, attempts, run_s, cpu_s, exit]
      properties:
        index: {type: integer, minimum: 1}
        state: {$ref: "#/components/schemas/State"}
        node: {type: string}
        cluster: {type: string}
        site: {type: string}
        attempts: {type: integer}
        started: {$ref: "#/components/schemas/Time", description: On the worker's clock.}
        finished: {$ref: "#/components/schemas/Time"}
        run_s: {type: number}
        cpu_s: {type: number}
        exit: {type: [integer, "null"], description: Null unless the program exited by itself.}
        signal: {type: integer}
        reason: {type: string, description: "Why it failed, if neither of those says."}
        outvoted: {$ref: "#/components/schemas/Strings"}
    Result:
      type: object
      allOf: [$ref: "#/components/schemas/Task"]
      required: [values, stdout, stderr, has_files]
      properties:
        values: {$ref: "#/components/schemas/Strings"}
        stdout: {$ref: "#/components/schemas/Output"}
        stderr: {$ref: "#/components/schemas/Output"}
        has_files: {type: boolean}
    Output:
      type: object
      description: It has text if it is UTF-8, and otherwise base64. Over 8 KiB it has neither, and /job/output gives it.
      required: [size]
      properties: {size: {type: integer}, text: {type: string}, base64: {type: string, contentEncoding: base64}}
    File:
      type: object
      required: [path, kind, size, executable]
      properties:
        path: {type: string}
        kind: {enum: [file, folder, link]}
        size: {type: integer}
        executable: {type: boolean}
        target: {type: string, description: Of a link. It may lead anywhere.}
    Watch:
      type: object
      required: [order]
      properties:
        order: {$ref: "#/components/schemas/Order"}
        follow: {type: boolean}
        from: {$ref: "#/components/schemas/Cursor"}
        through: {type: integer}
    Frame:
      type: object
      required: [job, cursor, last]
      properties:
        job: {type: string}
        progress: {$ref: "#/components/schemas/Progress", description: Absent from the frames of /job/tasks and beside an error.}
        cursor: {$ref: "#/components/schemas/Cursor"}
        last: {type: boolean}
        error: {$ref: "#/components/schemas/Error"}

    Info:
      type: object
      required: [api_version, pid, id, name, role, site, cluster, slots, auto_slots, dedicated, confined, background, guest, starting,
        in_grid, created, joined, addrs, goroutines]
      properties:
        api_version: {type: integer, description: It rises with every change that an older client would misread.}
        pid: {type: integer}
        id: {type: string}
        name: {type: string}
        role: {type: string}
        site: {type: string}
        cluster: {type: string}
        slots: {type: integer}
        auto_slots: {type: boolean}
        dedicated: {type: boolean}
        confined: {type: boolean}
        background: {type: boolean}
        guest: {type: boolean, description: "It is a system node, and the asker is not its owner."}
        starting: {type: boolean, description: "If so, only api_version, pid and background are known."}
        in_grid: {type: boolean}
        created: {type: boolean, description: This start created the grid.}
        joined: {type: boolean, description: This start redeemed an invitation.}
        addrs: {type: [array, "null"], items: {type: string}}
        metrics: {type: string, description: The HOST:PORT that serves them.}
        goroutines: {type: integer}
    Node:
      type: object
      required: [name, role, site, cluster, state, slots, running, suspended, idleness, manages, id, speed, reports, confined, labels,
        net, memory, gpus, shares, self]
      properties:
        name: {type: string}
        role: {type: string}
        site: {type: string}
        cluster: {type: string}
        state: {$ref: "#/components/schemas/NodeState"}
        slots: {type: integer}
        running: {type: integer}
        suspended: {type: integer}
        idleness: {type: number, description: "From 0 to 100, scaled by its speed over the best node's."}
        manages: {type: array, items: {enum: [cluster, site, grid]}}
        id: {type: string}
        speed: {type: number}
        reports: {type: integer, description: "Of idleness, since it started."}
        confined: {type: boolean}
        labels: {$ref: "#/components/schemas/Strings"}
        net: {type: boolean}
        memory: {type: integer, description: Bytes.}
        gpus: {type: integer}
        shares: {$ref: "#/components/schemas/Strings"}
        self: {type: boolean}
    Usage:
      type: object
      required: [nodes, submitters, missing]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeUsage"}}
        submitters: {type: array, items: {$ref: "#/components/schemas/SubmitterUsage"}, description: Summed over the nodes.}
        missing: {$ref: "#/components/schemas/Strings", description: Nodes that are down or did not answer.}
    Amount:
      type: object
      description: Every attempt counts, whether or not its result was kept.
      required: [succeeded, failed, slot_s, cpu_s, gpu_s]
      properties: {succeeded: {type: integer}, failed: {type: integer}, slot_s: {type: number}, cpu_s: {type: number}, gpu_s: {type: number}}
    NodeUsage:
      type: object
      allOf: [$ref: "#/components/schemas/Amount"]
      required: [id, name, self, since, submitters]
      properties:
        id: {type: string}
        name: {type: string}
        self: {type: boolean}
        since: {$ref: "#/components/schemas/Time"}
        submitters: {type: array, items: {$ref: "#/components/schemas/SubmitterUsage"}}
    SubmitterUsage:
      type: object
      allOf: [$ref: "#/components/schemas/Amount"]
      required: [user, name]
      properties: {user: {type: string}, name: {type: string, description: A user who is one node goes by its name.}}
    Reach:
      type: object
      required: [state, addrs, observed, relays, mapped, circuits, links]
      properties:
        state: {enum: [offline, unknown, reachable, unreachable]}
        addrs: {type: [array, "null"], items: {type: string}}
        observed: {type: [array, "null"], items: {type: string}, description: Where peers see its connections come from.}
        relays: {type: [array, "null"], items: {type: string}}
        mapped: {type: string, description: The address that the router forwards.}
        circuits: {type: integer, description: That it relays for others.}
        links: {type: [array, "null"], items: {$ref: "#/components/schemas/Link"}}
    Link:
      type: object
      required: [peer, kind, addr, rtt]
      properties:
        peer: {type: string}
        kind: {enum: [direct, relayed, punched]}
        addr: {type: string}
        rtt: {type: integer, description: "Of the handshake, in nanoseconds."}
    Delay:
      type: object
      required: [peer, forecast_s, handshake_s, trips]
      properties:
        peer: {type: string}
        forecast_s: {type: number, description: Of the next round trip.}
        handshake_s: {type: number}
        trips: {type: array, items: {$ref: "#/components/schemas/Trip"}, description: "The latest, oldest first."}
    Trip:
      type: object
      required: [at, forecast_s, measured_s]
      properties: {at: {$ref: "#/components/schemas/Time"}, forecast_s: {type: number}, measured_s: {type: number}}
    Migration:
      type: object
      description: The tasks of a job that went from one node to another within a second.
      required: [serial, at, job, from, to, tasks]
      properties:
        serial: {type: integer, description: It counts from 1 since the node started.}
        at: {$ref: "#/components/schemas/Time"}
        job: {type: string}
        from: {type: string}
        to: {type: string}
        tasks: {type: integer}
    Welcome:
      type: object
      required: [state, guests]
      properties:
        state: {$ref: "#/components/schemas/NodeState"}
        reason: {type: string}
        guests: {type: boolean, description: Other nodes' tasks are running or suspended.}
    Wish:
      type: object
      required: [mode]
      properties:
        mode: {type: integer, minimum: 0, maximum: 2, description: "0 resumes, 1 drains and 2 pauses."}
        until: {$ref: "#/components/schemas/Time"}
    Terms:
      type: object
      properties:
        role: {type: integer, minimum: 0, maximum: 3, description: "1 volunteer, 2 member, 3 admin."}
        uses: {type: integer}
        expires_ns: {type: integer, description: From now.}
        user: {type: string}
    Invitation:
      type: object
      required: [token]
      properties: {token: {type: string}}
    Change:
      type: object
      required: [node, role]
      properties:
        node: {type: string, description: "A name, an ID, or the start of one."}
        role: {type: integer, minimum: 0, maximum: 3, description: "0 revokes it; 1 volunteer, 2 member, 3 admin."}
    Ordered:
      type: object
      required: [id, name, was, up, alone]
      properties:
        id: {type: string}
        name: {type: string}
        was: {type: string, description: Its role until now.}
        up: {type: boolean}
        alone: {type: boolean, description: No other node is up to hear of the order.}
    Left:
      type: object
      required: [told]
      properties: {told: {type: boolean, description: False if no other node could be reached.}}
