openapi: 3.0.3
info:
  title: assay
  version: "1"
  description: |
    The API only reads. It takes the server's token, or a signed-in browser's session with that person's teams.
    Fields may be added, and are never renamed or removed.

    ```sh
    curl -H "Authorization: Bearer $ASSAY_TOKEN" 'http://127.0.0.1:8080/api/v1/findings?team=checkout&state=overdue'
    ```

    **Check the status.** An empty list means clean only if `status` is `complete`. Otherwise `gaps` says what was not checked: by a
    scan, because scans have stopped, or because a filter names something that no scan covered. What was left out on purpose is in
    `policiesNotRun`, `excluded` and `limits`. Someone limited to teams gets the same status; a count that they may not see is
    absent, and not 0.

    **Lists.** A list parameter takes commas or repeats, and matches any of its values. An empty value is the same as none. While
    there are more rows, the answer has `next`: pass it as `cursor`, with the same filters and sort.

    **Errors** have the field `error`. If an export fails after it has begun, the server breaks the connection.

    | Status | Cause |
    |---|---|
    | 400 | A wrong value, or a parameter that the path does not take. The field `parameter` names it. |
    | 401 | No credential, or a wrong one. |
    | 403 | A filter on another team, or a path that needs every team: `/access`, `/who-can` and `/reports`. |
    | 404 | No such path or finding, or a finding of another team. |
    | 405 | A method other than `GET` or `HEAD`. |
    | 503 | The database does not answer. Try again after `Retry-After`. |
  license: {name: Apache-2.0}
servers:
  - url: /api/v1
security:
  - token: []
paths:
  /findings:
    get:
      operationId: listFindings
      summary: List the findings that are open, or were at a past moment
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/object"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/exception"
        - $ref: "#/components/parameters/matched"
        - $ref: "#/components/parameters/openedSince"
        - $ref: "#/components/parameters/exposure"
        - $ref: "#/components/parameters/reaches"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FindingList"}
        default: {$ref: "#/components/responses/Error"}
  /findings/groups:
    get:
      operationId: listGroups
      summary: Sum up findings by object or by rule, across clusters
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/object"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/exception"
        - $ref: "#/components/parameters/matched"
        - $ref: "#/components/parameters/openedSince"
        - $ref: "#/components/parameters/exposure"
        - $ref: "#/components/parameters/reaches"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/groupSort"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GroupList"}
        default: {$ref: "#/components/responses/Error"}
  /findings/export:
    get:
      operationId: exportFindings
      summary: Download every finding that matches
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/object"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/exception"
        - $ref: "#/components/parameters/matched"
        - $ref: "#/components/parameters/openedSince"
        - $ref: "#/components/parameters/exposure"
        - $ref: "#/components/parameters/reaches"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: A file. The connection is broken if it cannot be finished.
          content:
            "*/*":
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
  /findings/{fingerprint}:
    get:
      operationId: getFinding
      summary: Get a finding, open or closed, and its events
      parameters:
        - $ref: "#/components/parameters/fingerprint"
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: Its latest state up to "at", and its events from the oldest.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FindingLife"}
        default: {$ref: "#/components/responses/Error"}
  /priorities:
    get:
      operationId: listPriorities
      summary: List the objects to fix first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/exposure"
        - $ref: "#/components/parameters/reaches"
      responses:
        "200":
          description: At most ten, worst first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PriorityList"}
        default: {$ref: "#/components/responses/Error"}
  /images:
    get:
      operationId: listImages
      summary: List the images on record, or those in use at a past moment
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/objectSearch"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/tableFormat"
      responses:
        "200":
          description: By image, cluster and workload.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ImageList"}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /images/unreported:
    get:
      operationId: listUnreportedImages
      summary: List the images that run and have no current vulnerability report
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: By cluster and workload.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UnreportedList"}
        default: {$ref: "#/components/responses/Error"}
  /access:
    get:
      operationId: reviewAccess
      summary: List who holds a dangerous right, and with since, who gained and lost one
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/changedSince"
        - $ref: "#/components/parameters/objectSearch"
        - $ref: "#/components/parameters/tableFormat"
      responses:
        "200":
          description: The whole review. It is refused to someone who is limited to teams.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AccessReview"}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /reports/{framework}:
    get:
      operationId: getReport
      summary: Download the evidence for a compliance framework
      parameters:
        - name: framework
          in: path
          required: true
          description: cis, nsa, pci, pod-security, soc2, or one that the server's files or the policies name.
          schema: {type: string}
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - name: since
          in: query
          description: Also cover the period from this moment. A date means its start.
          schema: {type: string}
        - name: format
          in: query
          description: As for "assay report -o".
          schema: {type: string, enum: [table, html, csv, json], default: json}
      responses:
        "200":
          description: A file. It is refused to someone who is limited to teams.
          content:
            "*/*":
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
  /who-can:
    get:
      operationId: whoCan
      summary: List who may make a request
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/verb"
        - $ref: "#/components/parameters/resource"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/in"
      responses:
        "200":
          description: The subjects, as bindings name them. It is refused to someone who is limited to teams.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SubjectList"}
        default: {$ref: "#/components/responses/Error"}
  /trend:
    get:
      operationId: getTrend
      summary: Count findings over time
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/by"
      responses:
        "200":
          description: A series for each group.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trend"}
        default: {$ref: "#/components/responses/Error"}
  /scans:
    get:
      operationId: listScans
      summary: List scans, newest first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ScanList"}
        default: {$ref: "#/components/responses/Error"}
  /policies:
    get:
      operationId: listPolicies
      summary: List the policies in force in each cluster
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PolicyList"}
        default: {$ref: "#/components/responses/Error"}
  /exceptions:
    get:
      operationId: listExceptions
      summary: List the exceptions loaded in each cluster
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: All of them, the first to expire first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExceptionList"}
        default: {$ref: "#/components/responses/Error"}
  /exceptions/draft:
    get:
      operationId: draftExceptions
      summary: Draft exceptions that cover exactly the findings that match, up to 20,000
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/policy"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/category"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/object"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/exception"
        - $ref: "#/components/parameters/matched"
        - $ref: "#/components/parameters/openedSince"
        - $ref: "#/components/parameters/exposure"
        - $ref: "#/components/parameters/reaches"
        - {name: reason, in: query, description: "Why the findings are accepted. The default is a placeholder, which a scan refuses.", schema: {type: string}}
        - {name: owner, in: query, description: "Who is responsible. The default is the findings' team, if they have one.", schema: {type: string}}
        - {name: expires, in: query, description: "When the exceptions end: a date, or a time from now.", schema: {type: string, default: 90d}}
      responses:
        "200":
          description: The draft. Nothing is applied or stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Draft"}
        default: {$ref: "#/components/responses/Error"}
  /clusters:
    get:
      operationId: listClusters
      summary: List clusters with their last scan, their gaps, and their health as "standing"
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClusterList"}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: getDescription
      summary: Get this description
      responses:
        "200":
          description: This file.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's ASSAY_TOKEN.}
  responses:
    Error:
      description: 400 for a wrong parameter, 401 without a credential, 403, 404, 405, or 503 when the database does not answer.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  parameters:
    cluster:
      name: cluster
      in: query
      description: Names of clusters, now or at "at". An unknown one is refused.
      schema: {type: array, items: {type: string}}
    namespace:
      name: namespace
      in: query
      description: Namespaces; "-" stands for cluster-scoped objects.
      schema: {type: array, items: {type: string}}
    policy:
      name: policy
      in: query
      description: Policies, as NAME or KIND/NAME.
      schema: {type: array, items: {type: string}}
    severity:
      name: severity
      in: query
      description: Any of critical, high, medium, low and info; "high+" is high and worse.
      schema: {type: array, items: {type: string}}
    category:
      name: category
      in: query
      description: Only the vulnerabilities that Trivy reported, or only all other findings.
      schema: {type: string, enum: [configuration, vulnerabilities]}
    team:
      name: team
      in: query
      description: Teams; "-" stands for findings without one.
      schema: {type: array, items: {type: string}}
    at:
      name: at
      in: query
      description: A past moment, as 2026-06-30 (the end of that day in UTC), RFC 3339 with + written %2B, or 7d for seven days ago.
      schema: {type: string}
    rule:
      name: rule
      in: query
      description: Rules, as RULE or RULE:INSTANCE.
      schema: {type: array, items: {type: string}}
    object:
      name: object
      in: query
      description: Only the findings on objects of this kind and name, written KIND/NAME.
      schema: {type: string}
    search:
      name: search
      in: query
      description: Words that must all occur, in any case, in the object, policy, rule, team, message or fingerprint.
      schema: {type: string}
    state:
      name: state
      in: query
      description: Active findings have no exception; overdue ones are active and past their deadline.
      schema: {type: string, enum: [active, overdue, excepted]}
    exception:
      name: exception
      in: query
      description: Only the findings that this exception covers.
      schema: {type: string}
    matched:
      name: matched
      in: query
      description: Only the findings that this exception matches, also where it has expired or was outgrown.
      schema: {type: string}
    openedSince:
      name: since
      in: query
      description: Only the findings that opened after this moment. A date means its start, and 7d is seven days before "at".
      schema: {type: string}
    exposure:
      name: exposure
      in: query
      description: Only the findings of workloads with this exposure.
      schema: {type: array, items: {$ref: "#/components/schemas/Exposure"}}
    reaches:
      name: reaches
      in: query
      description: Only the findings of objects whose worst path leads to this goal.
      schema: {type: array, items: {$ref: "#/components/schemas/Goal"}}
    sort:
      name: sort
      in: query
      description: The order of a list, or of an export as json, csv or html. A leading "-" reverses it. Ties are worst first.
      schema:
        type: string
        default: severity
        enum: [severity, object, rule, team, age, newest, oldest, policy, namespace,
          -severity, -object, -rule, -team, -age, -newest, -oldest, -policy, -namespace]
    group:
      name: group
      in: query
      description: What the findings of a group share.
      schema: {type: string, enum: [object, rule], default: object}
    groupSort:
      name: sort
      in: query
      description: One of severity, count, age, and the value of "group". A leading "-" reverses it.
      schema: {type: string, default: severity}
    limit:
      name: limit
      in: query
      description: The size of a page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    cursor:
      name: cursor
      in: query
      description: The "next" or "previous" of another page. It holds the moment of the first page, and overrides "at".
      schema: {type: string}
    format:
      name: format
      in: query
      description: As for "assay findings -o".
      schema: {type: string, enum: [table, json, csv, sarif, junit, markdown, html, openreports], default: json}
    since:
      name: since
      in: query
      description: The start of the period. A date means its start.
      schema: {type: string, default: 30d}
    objectSearch:
      name: search
      in: query
      description: Words that must all occur in a row, in any case.
      schema: {type: string}
    offset:
      name: offset
      in: query
      description: How many rows to skip.
      schema: {type: integer, minimum: 0}
    tableFormat:
      name: format
      in: query
      description: CSV gives every row, unless a limit is set.
      schema: {type: string, enum: [json, csv], default: json}
    changedSince:
      name: since
      in: query
      description: Also list the changes after this. A date means its start.
      schema: {type: string}
    verb:
      name: verb
      in: query
      required: true
      description: A verb of RBAC, such as list.
      schema: {type: string, example: list}
    resource:
      name: resource
      in: query
      required: true
      description: A resource, as RESOURCE[.GROUP][/SUBRESOURCE].
      schema: {type: string, example: secrets}
    name:
      name: name
      in: query
      description: The name of one object.
      schema: {type: string}
    in:
      name: in
      in: query
      description: A namespace. Without it, the request is cluster-wide.
      schema: {type: string}
    step:
      name: step
      in: query
      description: The time between points, such as 1h or 1d. The default suits the period.
      schema: {type: string}
    by:
      name: by
      in: query
      description: What the series are.
      schema: {type: string, enum: [severity, policy, namespace, team, cluster, category], default: severity}
    status:
      name: status
      in: query
      description: Only the scans with this status.
      schema: {type: array, items: {$ref: "#/components/schemas/ScanStatus"}}
    fingerprint:
      name: fingerprint
      in: path
      required: true
      description: A fingerprint, or at least its first six digits.
      schema: {type: string, pattern: "^[0-9a-f]{6,32}$"}
  schemas:
    Time: {type: string, format: date-time}
    Strings: {type: array, items: {type: string}}
    Severity: {type: string, enum: [critical, high, medium, low, info]}
    ScanStatus: {type: string, enum: [complete, partial, failed]}
    PolicyState: {type: string, enum: [evaluated, not-auditable, unsupported, skipped, invalid, not-evaluated]}
    Exposure: {type: string, enum: [internet, network]}
    Goal: {type: string, enum: [cluster-admin, node, secrets]}
    PoliciesNotRun: {type: integer, description: "The policies that are listed and judged nothing."}
    Excluded: {type: array, items: {type: string}, description: "The resources that a policy matches and that were not read, by choice."}
    Coverage:
      type: string
      enum: [complete, partial]
      description: Partial if there are gaps. The answer may then lack findings.
    Limits:
      type: array
      items: {type: string}
      description: What was left out and is not a gap, such as the namespaces that a cluster's scans do not cover.
    Reported:
      type: object
      description: The clusters' workloads, and those whose images all have a current vulnerability report.
      required: [workloads, current]
      properties:
        workloads: {type: integer}
        current: {type: integer}
    AdvisoryCounts:
      type: object
      description: The advisories in an image's last report, whether or not they are findings.
      required: [critical, high, medium, low, unknown]
      properties:
        critical: {type: integer}
        high: {type: integer}
        medium: {type: integer}
        low: {type: integer}
        unknown: {type: integer}
        current: {type: boolean, description: "False where that report had expired or gone."}
    UnreportedList:
      type: object
      required: [at, status, gaps, images]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        images:
          type: array
          items:
            type: object
            required: [cluster, resource, container, image, reason]
            properties:
              cluster: {type: string}
              resource: {$ref: "#/components/schemas/Resource"}
              team: {type: string}
              container: {type: string}
              image: {type: string}
              reason: {type: string}
              counts: {$ref: "#/components/schemas/AdvisoryCounts"}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        parameter: {type: string, description: "The parameter that is wrong."}
    Gap:
      type: object
      required: [subject, reason]
      properties:
        cluster: {type: string}
        subject: {type: string, description: "What was not checked."}
        reason: {type: string}
    Resource:
      type: object
      description: A User or Group has only a kind and a name.
      required: [kind, name]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
    Operation:
      type: object
      required: [op, path]
      properties:
        op: {type: string, enum: [add, replace, remove]}
        path: {type: string}
        value: {nullable: true}
    Location:
      type: object
      required: [file, line]
      properties:
        file: {type: string}
        line: {type: integer}
    Exception:
      type: object
      required: [name, reason]
      properties:
        name: {type: string}
        reason: {type: string}
        owner: {type: string}
        expires: {$ref: "#/components/schemas/Time"}
    Finding:
      type: object
      required: [fingerprint, cluster, policy, policyKind, rule, result, severity, message, resource, openedAt]
      properties:
        fingerprint: {type: string, description: "Its ID: the same for one rule on one object in one cluster, across rollouts."}
        cluster: {type: string, description: "The cluster's name."}
        policy: {type: string, description: "The policy that it breaks."}
        policyKind: {type: string, description: "That policy's kind."}
        rule: {type: string, description: "The rule that it breaks."}
        instance: {type: string, description: "Tells apart several findings of one rule on one object, as for each patch of a ClusterClass, or each overlay."}
        items: {type: array, items: {type: string}, description: "What is at fault in the object, such as containers, as sorted text."}
        newItems: {type: array, items: {type: string}, description: "The items that its last change added."}
        cause: {type: string, enum: [pods, old-pods], description: "\"pods\" where only pods break the rule; \"old-pods\" where their template has been fixed."}
        series: {type: boolean, description: "The resource stands for all objects with generated names that start with its name."}
        idleSince: {type: string, format: date-time, description: "Since when it has had no pod that could show it fixed."}
        exposure: {allOf: [{$ref: "#/components/schemas/Exposure"}], description: "How the workload is exposed."}
        reaches: {allOf: [{$ref: "#/components/schemas/Goal"}], description: "The worst goal that a path from the object leads to."}
        steps: {type: integer, description: "The length of the shortest path to that goal."}
        path: {allOf: [{$ref: "#/components/schemas/Path"}], description: "For a finding of attack-paths, its path."}
        origin: {allOf: [{$ref: "#/components/schemas/Origin"}], description: "The field manager that brought it (\"manager\", \"at\"), and the Helm, Argo CD or Flux \"source\" of the object."}
        advisory:
          type: object
          description: Set for a vulnerability, whose rule is the advisory's id.
          properties:
            link: {type: string}
            fixedVersion: {type: string, description: "Absent where no fix has been released."}
        sightings:
          type: array
          description: Where another scanner saw it. It closes once reports have cleared each of these.
          items:
            type: object
            properties:
              container: {type: string}
              image: {type: string}
              kind: {type: string}
              item: {type: string}
              clusterWide: {type: boolean}
              contradicted: {$ref: "#/components/schemas/Strings"}
        overdue: {type: boolean, description: "It is past its deadline, and has no exception."}
        firstOpenedAt: {type: string, format: date-time, description: "When its age began. That is before openedAt if it came back without a fix."}
        result: {type: string, enum: [fail, error], description: "\"error\" where the rule could not be evaluated."}
        severity: {allOf: [{$ref: "#/components/schemas/Severity"}], description: "How bad it is."}
        message: {type: string, description: "What is wrong."}
        resource: {allOf: [{$ref: "#/components/schemas/Resource"}], description: "The object that people edit: \"apiVersion\", \"kind\", \"namespace\" and \"name\"."}
        team: {type: string, description: "Whose it is."}
        pods: {type: integer, description: "How many pods it stands for."}
        field: {type: string, description: "Where in the object."}
        patch: {type: array, items: {$ref: "#/components/schemas/Operation"}, description: "RFC 6902 operations that clear it."}
        remediation: {type: string, description: "What to change."}
        controls: {allOf: [{$ref: "#/components/schemas/Strings"}], description: "The controls that it bears on, as framework:id."}
        location: {allOf: [{$ref: "#/components/schemas/Location"}], description: "The \"file\" and \"line\" to edit, in a scan of files."}
        exception: {allOf: [{$ref: "#/components/schemas/Exception"}], description: "The exception that covers it: \"name\", \"reason\", \"owner\" and \"expires\"."}
        openedAt: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When it last opened."}
        reopened: {type: boolean, description: "It had been open before."}
        dueAt: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When its deadline passes."}
        closedAt: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When it closed."}
        closeReason: {type: string, enum: [fixed, deleted, policy_removed, out_of_scope], description: "Why it closed."}
        since: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When it last changed."}
        until: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When it next changed, in an answer about the past."}
    FindingList:
      type: object
      required: [at, status, gaps, findings]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        next: {type: string, description: "The cursor of the following page. The last page has none."}
        previous: {type: string, description: "The cursor of the page before. Absent on the first."}
    Group:
      type: object
      required: [severity, firstOpenedAt, open, excepted, overdue, objects, rules, clusters, teams]
      properties:
        resource: {$ref: "#/components/schemas/Resource"}
        policy: {type: string}
        rule: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        firstOpenedAt: {$ref: "#/components/schemas/Time"}
        open: {type: integer, description: "Its findings, the excepted and overdue ones among them."}
        excepted: {type: integer}
        overdue: {type: integer}
        objects: {type: integer, description: "An object counts once, in however many clusters it is."}
        rules: {$ref: "#/components/schemas/Strings"}
        clusters: {$ref: "#/components/schemas/Strings"}
        teams: {$ref: "#/components/schemas/Strings"}
    GroupList:
      type: object
      required: [at, status, gaps, groups]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        next: {type: string, description: "The cursor of the following page. The last page has none."}
        previous: {type: string, description: "The cursor of the page before. Absent on the first."}
    Path:
      type: object
      description: Someone who is limited to teams sees "(withheld)" for the names outside the finding's namespace.
      required: [from, to, steps]
      properties:
        from: {allOf: [{$ref: "#/components/schemas/Resource"}], description: "Where it starts."}
        to: {allOf: [{$ref: "#/components/schemas/Goal"}], description: "Its goal."}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Each has its name as \"step\", a \"text\", and the objects \"because\" of which it holds."}
        cut: {allOf: [{$ref: "#/components/schemas/Cut"}], description: "One change that removes it, if one is known: a \"resource\" and a \"change\"."}
        vulnerabilities: {type: array, items: {type: string}, description: "The critical advisories with a fix in the exposed workload."}
    Step:
      type: object
      required: [step, text, because]
      properties:
        step: {type: string}
        text: {type: string}
        because: {type: array, items: {$ref: "#/components/schemas/Resource"}}
        subjects: {type: array, items: {$ref: "#/components/schemas/Resource"}}
    Cut:
      type: object
      required: [resource, change]
      properties:
        resource: {$ref: "#/components/schemas/Resource"}
        change: {type: string}
    Priority:
      type: object
      required: [cluster, resource, team, severity, why, fingerprints]
      properties:
        cluster: {type: string, description: "The cluster's name, in answers from the history."}
        resource: {allOf: [{$ref: "#/components/schemas/Resource"}], description: "The object."}
        team: {type: string, description: "Whose it is."}
        severity: {allOf: [{$ref: "#/components/schemas/Severity"}], description: "That of its worst finding."}
        why: {type: string, description: "The facts that put it in this place, in one line."}
        fingerprints: {allOf: [{$ref: "#/components/schemas/Strings"}], description: "Its findings, the most urgent first."}
        openedAt: {allOf: [{$ref: "#/components/schemas/Time"}], description: "When its oldest finding opened."}
    PriorityList:
      type: object
      required: [at, status, gaps, priorities]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        priorities: {type: array, items: {$ref: "#/components/schemas/Priority"}}
    Event:
      type: object
      required: [at, event, detail]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        event: {type: string, enum: [opened, reopened, grew, changed, closed]}
        detail: {type: string}
        object: {$ref: "#/components/schemas/ObjectChange"}
    Origin:
      type: object
      description: What clients say of themselves. A manager is not an authenticated user.
      properties:
        manager: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        source: {$ref: "#/components/schemas/Resource"}
    ObjectChange:
      type: object
      properties:
        created: {type: boolean}
        withheld: {type: boolean, description: "It changed only in values that are not stored."}
        fields:
          type: array
          items:
            type: object
            required: [field]
            properties:
              field: {type: string}
              old: {type: string, description: "JSON. It is absent where the field was."}
              new: {type: string}
    Image:
      type: object
      required: [image, digest, cluster, resource, container, team, firstSeen, lastSeen, inUse]
      properties:
        image: {type: string}
        digest: {type: string, description: "Empty until a pod reports one."}
        cluster: {type: string}
        resource: {$ref: "#/components/schemas/Resource"}
        container: {type: string}
        team: {type: string}
        firstSeen: {$ref: "#/components/schemas/Time"}
        lastSeen: {$ref: "#/components/schemas/Time"}
        inUse: {type: boolean}
        vulnerabilities: {$ref: "#/components/schemas/AdvisoryCounts"}
    ImageList:
      type: object
      required: [at, status, gaps, images, total]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        images: {type: array, items: {$ref: "#/components/schemas/Image"}}
        total: {type: integer}
    Via:
      type: array
      items:
        type: object
        required: [binding, role]
        properties:
          binding: {$ref: "#/components/schemas/Resource"}
          role: {$ref: "#/components/schemas/Resource"}
    Access:
      type: object
      required: [cluster, subject, right, via]
      properties:
        cluster: {type: string}
        change: {type: string, enum: [gained, lost]}
        at: {$ref: "#/components/schemas/Time"}
        subject: {$ref: "#/components/schemas/Resource"}
        right: {type: string}
        namespace: {type: string, description: "Absent for a right in the whole cluster."}
        only: {$ref: "#/components/schemas/Strings"}
        via: {$ref: "#/components/schemas/Via"}
        kubernetes: {type: boolean, description: "The subject is one of Kubernetes' own."}
    AccessReview:
      type: object
      required: [at, status, gaps, access]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        since: {$ref: "#/components/schemas/Time"}
        access: {type: array, items: {$ref: "#/components/schemas/Access"}}
        changes: {type: array, items: {$ref: "#/components/schemas/Access"}}
    SubjectList:
      type: object
      required: [at, status, gaps, subjects]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        warnings: {$ref: "#/components/schemas/Strings"}
        subjects:
          type: array
          items:
            type: object
            required: [cluster, kind, name, via]
            properties:
              cluster: {type: string}
              kind: {type: string}
              namespace: {type: string}
              name: {type: string}
              via: {$ref: "#/components/schemas/Via"}
    FindingLife:
      type: object
      required: [at, status, gaps, finding, events]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        finding: {$ref: "#/components/schemas/Finding"}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Point:
      type: object
      required: [time, open, excepted, opened, closed]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        open: {type: integer, description: "Excepted findings included."}
        excepted: {type: integer}
        opened: {type: integer, description: "Since the point before."}
        closed: {type: integer, description: "Since the point before."}
    Series:
      type: object
      required: [key, points]
      properties:
        key: {type: string}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}}
    Trend:
      type: object
      required: [at, status, gaps, by, step, series]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        by: {type: string}
        step: {type: string}
        series: {type: array, items: {$ref: "#/components/schemas/Series"}}
    Scan:
      type: object
      description: Someone who is limited to teams gets no counts.
      required: [id, cluster, startedAt, finishedAt, status, gaps]
      properties:
        id: {type: integer}
        cluster: {type: string}
        startedAt: {$ref: "#/components/schemas/Time"}
        finishedAt: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/ScanStatus"}
        error: {type: string}
        objects: {type: integer}
        open: {type: integer}
        opened: {type: integer}
        closed: {type: integer}
        namespaces: {$ref: "#/components/schemas/Strings"}
        excluded: {$ref: "#/components/schemas/Strings"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
    ScanList:
      type: object
      required: [at, status, gaps, scans]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        scans: {type: array, items: {$ref: "#/components/schemas/Scan"}}
        next: {type: string, description: "The cursor of the following page. The last page has none."}
        previous: {type: string, description: "The cursor of the page before. Absent on the first."}
    Rule:
      type: object
      required: [name, severity, state]
      properties:
        name: {type: string}
        severity: {type: string}
        state: {$ref: "#/components/schemas/PolicyState"}
        reason: {type: string}
        description: {type: string}
        remediation: {type: string}
        caution: {type: string}
        controls: {$ref: "#/components/schemas/Strings"}
        judged: {type: integer}
    Policy:
      type: object
      required: [cluster, name, kind, state, since, judgedAt]
      properties:
        cluster: {type: string}
        name: {type: string}
        kind: {type: string}
        state: {$ref: "#/components/schemas/PolicyState"}
        reason: {type: string}
        source: {type: string}
        matched: {type: integer}
        failed: {type: integer}
        partial: {type: boolean, description: "A gap or an excluded resource hid something from it."}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        namespaces: {$ref: "#/components/schemas/Strings"}
        passedOver: {type: array, items: {type: string}, description: "The namespaces in which it matched objects and applied no rule."}
        since: {$ref: "#/components/schemas/Time"}
        judgedAt: {$ref: "#/components/schemas/Time"}
    PolicyList:
      type: object
      required: [at, status, gaps, policies]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        policies: {type: array, items: {$ref: "#/components/schemas/Policy"}}
    LoadedException:
      type: object
      required: [cluster, name, reason, matched]
      properties:
        cluster: {type: string}
        name: {type: string}
        reason: {type: string}
        owner: {type: string}
        expires: {$ref: "#/components/schemas/Time"}
        source: {type: string}
        matched: {type: integer}
        outgrown: {type: integer, description: "Those of them with an item that it does not list."}
        partial: {type: boolean, description: "The cluster's last scan had gaps, so it may match more."}
        problem: {type: string, description: "Why it is broken, and covers nothing."}
    Draft:
      type: object
      required: [at, status, gaps, counts, exceptions]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        counts:
          type: object
          properties:
            findings: {type: integer, description: Findings that the exceptions cover.}
            excepted: {type: integer, description: Left out because they have an exception.}
            errors: {type: integer, description: Left out because their rule could not be evaluated.}
        exceptions: {type: array, items: {description: An AuditException.}}
    ExceptionList:
      type: object
      required: [at, status, gaps, exceptions]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        exceptions: {type: array, items: {$ref: "#/components/schemas/LoadedException"}}
    Cluster:
      type: object
      required: [name, uid, gaps, stale]
      properties:
        name: {type: string}
        uid: {type: string}
        standing: {type: string, enum: [complete, partial, silent, unscanned, failing, retired]}
        scanId: {type: integer, description: "The last scan that gave a result."}
        scannedAt: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/ScanStatus"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        gapCount: {type: integer, description: Absent where a viewer with a team limit may not know it.}
        stale: {type: boolean}
        lastCompleteAt: {$ref: "#/components/schemas/Time"}
        failedAt: {$ref: "#/components/schemas/Time"}
        error: {type: string, description: "Why a later scan failed."}
        keptFrom: {$ref: "#/components/schemas/Time"}
        retiredAt: {$ref: "#/components/schemas/Time"}
    ClusterList:
      type: object
      required: [at, status, gaps, clusters]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Coverage"}
        limits: {$ref: "#/components/schemas/Limits"}
        vulnerabilityReports: {$ref: "#/components/schemas/Reported"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        policiesNotRun: {$ref: "#/components/schemas/PoliciesNotRun"}
        excluded: {$ref: "#/components/schemas/Excluded"}
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
