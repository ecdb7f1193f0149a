openapi: 3.0.3
info:
  title: Brine's salt-api
  version: '1'
  description: >-
    Salt's REST interface; api.md is its manual. `root_prefix` goes before every path, and `webhook_url`, `app_path` and
    `static_path` move /hook, /app and /static. Each GET also answers HEAD, and OPTIONS answers a CORS preflight.
security: [{header: []}, {cookie: []}]
paths:
  /:
    get:
      summary: List the clients that exist.
      security: []
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      summary: Run commands, one after another.
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /login:
    get:
      summary: Say that a login is needed.
      security: []
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      summary: Log in. The token comes in the body, in X-Auth-Token and in the cookie.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Credentials'}
      responses:
        '200': {$ref: '#/components/responses/Session'}
        default: {$ref: '#/components/responses/Refusal'}
  /logout:
    post:
      summary: Revoke the token, and end its event streams.
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /token:
    post:
      summary: Make a token, without a cookie. The answer is a list of `token`, `name`, `eauth`, `start` and `expire`.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Credentials'}
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /run:
    post:
      summary: Run commands that each hold `token`, or `eauth`, `username` and `password`.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /minions:
    get:
      summary: Ask every minion for its grains, with the client `local`.
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      summary: Start jobs, with the client `local_async`. `_links` has the address of each.
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '202': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /minions/{mid}:
    parameters: [{$ref: '#/components/parameters/mid'}]
    get:
      summary: Ask these minions for their grains.
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /jobs:
    get:
      summary: List jobs, with the runner jobs.list_jobs.
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /jobs/{jid}:
    parameters: [{name: jid, in: path, required: true, schema: {type: string}}]
    get:
      summary: Show a job under `info` and its returns under `return`, with the runner jobs.list_job.
      responses:
        '200': {$ref: '#/components/responses/Results'}
        default: {$ref: '#/components/responses/Refusal'}
  /keys:
    get:
      summary: List keys, with the wheel function key.list_all.
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      summary: Make and accept a pair of keys for `mid`, with key.gen_accept. The body holds credentials, as for /run.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '200':
          description: minion.pem and minion.pub.
          content: {application/x-tar: {}}
        default: {$ref: '#/components/responses/Refusal'}
  /keys/{mid}:
    parameters: [{$ref: '#/components/parameters/mid'}]
    get:
      summary: Show fingerprints, with key.finger.
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /events:
    get:
      summary: Stream the master's events.
      responses:
        '200':
          description: For each event a line `tag:`, and a line `data:` with JSON that holds `tag` and `data`.
          content: {text/event-stream: {}}
        default: {$ref: '#/components/responses/Refusal'}
  /ws:
    get:
      summary: The same over a WebSocket. Each message is `data:` and JSON.
      responses:
        '101': {$ref: '#/components/responses/WebSocket'}
        default: {$ref: '#/components/responses/Refusal'}
  /ws/{token}:
    parameters: [{$ref: '#/components/parameters/token'}]
    get:
      summary: The same, with the token in the path.
      security: []
      responses:
        '101': {$ref: '#/components/responses/WebSocket'}
        default: {$ref: '#/components/responses/Refusal'}
  /all_events/{token}:
    parameters: [{$ref: '#/components/parameters/token'}]
    get:
      summary: The same as rest_tornado has it. Each message is JSON alone.
      security: []
      responses:
        '101': {$ref: '#/components/responses/WebSocket'}
        default: {$ref: '#/components/responses/Refusal'}
  /hook:
    post:
      summary: Fire salt/netapi/hook, with `post`, `body`, `headers` and `user`. It is open under webhook_disable_auth.
      requestBody: {$ref: '#/components/requestBodies/Anything'}
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /hook/{path}:
    parameters: [{$ref: '#/components/parameters/path'}]
    post:
      summary: The same, with the path added to the tag.
      requestBody: {$ref: '#/components/requestBodies/Anything'}
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /stats:
    get:
      summary: Count requests and streams. It is open under stats_disable_auth.
      responses:
        '200': {$ref: '#/components/responses/Data'}
        default: {$ref: '#/components/responses/Refusal'}
  /app:
    get:
      summary: The file that `app` names.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Refusal'}
  /app/{path}:
    parameters: [{$ref: '#/components/parameters/path'}]
    get:
      summary: The same file, whatever the path.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Refusal'}
  /static/{path}:
    parameters: [{$ref: '#/components/parameters/path'}]
    get:
      summary: A file in the folder that `static` names.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Refusal'}
  /favicon.ico:
    get:
      summary: The file that `favicon` names.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Refusal'}
components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Auth-Token}
    cookie: {type: apiKey, in: cookie, name: session_id}
  parameters:
    mid: {name: mid, in: path, required: true, description: A minion's id or a glob., schema: {type: string}}
    path: {name: path, in: path, required: true, description: It may hold slashes., schema: {type: string}}
    token: {name: token, in: path, required: true, schema: {type: string}}
  requestBodies:
    Commands:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/Commands'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Commands'}}
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Command'}}
    Credentials:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/Credentials'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Credentials'}}
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Credentials'}}
    Anything:
      content: {application/json: {}, application/x-yaml: {}, application/x-www-form-urlencoded: {}, text/plain: {}}
  responses:
    Data:
      description: As JSON or YAML, whichever Accept prefers.
      content: {application/json: {}, application/x-yaml: {}}
    Results:
      description: An item for each command or, for `local_batch`, for each minion.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Results'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Results'}}
    Session:
      description: One token.
      headers:
        X-Auth-Token: {schema: {type: string}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Session'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Session'}}
    File:
      description: The file, with an ETag.
    WebSocket:
      description: Events follow once the client has sent the text `websocket client ready`.
    Refusal:
      description: >-
        400 for a malformed command or a client that is not enabled, 401 for a bad login or a missing permission, 403 for
        an address or certificate that is not listed, 406 for another format, 409 for a key that exists, 413 and 431 for a
        body or header that is too large, 429 after too many failed logins, 503 when the master is down or too much waits,
        and 504 when a runner's `timeout` passes.
      content:
        application/json:
          schema:
            type: object
            properties: {status: {type: integer}, return: {type: string}}
  schemas:
    Credentials:
      type: object
      required: [eauth, username, password]
      properties:
        eauth: {type: string, enum: [file, ldap, pam, rest, sharedsecret]}
        username: {type: string}
        password: {type: string, format: password}
        token_expire: {type: number, description: Seconds. It counts only under token_expire_user_override.}
    Commands:
      oneOf:
        - {$ref: '#/components/schemas/Command'}
        - {type: array, items: {$ref: '#/components/schemas/Command'}}
    Command:
      type: object
      description: For a runner or a wheel function, every other field is a keyword argument.
      additionalProperties: true
      properties:
        client:
          type: string
          enum: [local, local_async, local_batch, local_subset, runner, runner_async, ssh, wheel, wheel_async]
        fun: {description: 'A name or, for minions, a list of names with a list in `arg` for each.'}
        arg: {description: One argument or a list.}
        kwarg: {type: object}
        tgt: {description: A target or a list of ids.}
        tgt_type: {type: string, default: glob}
        expr_form: {type: string, description: The earlier name of tgt_type.}
        delimiter: {type: string, default: ':'}
        metadata: {description: Data to keep with the job.}
        timeout: {type: number}
        gather_job_timeout: {type: number}
        full_return: {type: boolean, default: false}
        batch: {description: For local_batch., default: 10%}
        batch_wait: {type: number, description: For local_batch.}
        failhard: {type: boolean, description: For local_batch.}
        subset: {type: integer, description: For local_subset., default: 3}
        raw_shell: {type: boolean, description: For ssh. It needs netapi_allow_raw_shell.}
    Results:
      type: object
      required: [return]
      properties:
        return: {type: array, items: {}}
    Session:
      type: object
      properties:
        return:
          type: array
          items:
            type: object
            properties:
              token: {type: string}
              user: {type: string}
              eauth: {type: string}
              start: {type: number}
              expire: {type: number}
              perms: {description: The user's rules.}
