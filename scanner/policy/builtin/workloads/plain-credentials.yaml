apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: plain-credentials}
spec:
  severity: high
  description: >-
    A credential in a pod spec can be read by everyone who may view the workload, and lands in Git and in backups.
  remediation: Change the credential, and keep the new one in a Secret.
  controls: ["nsa:credentials-in-secrets"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    # The name, value and container of each variable and argument that deserves a closer look. A flag's value may be the
    # next argument, unless the flag reads like a switch. Few flags with one dash count, as -pVALUE holds a password
    # itself.
    - name: settings
      expression: |
        containers.map(c,
          c.?env.orValue([]).map(e, has(e.value)
            && (e.value.contains('@') || e.name.matches('(?i)(pass|pwd|token|key|secret)')),
            [string(e.name), string(e.value), string(c.name)])
          + cel.bind(args, c.?command.orValue([]) + c.?args.orValue([]), args.transformList(i, a,
            a.contains('@') || a.startsWith('-') && a.matches('(?i)^-[^=]*(pass|pwd|token|key|secret|masterauth)'),
            a.matches(r'^--?[\w.-]+=') ? a.split('=', 2) + [string(c.name)]
            : i + 1 < size(args) && !args[i + 1].startsWith('-') && a.matches(r'^(--[\w.-]+|-password|-token)$')
              && !a.matches('^--(no|ask|prompt|use|with|without|skip|allow|enable|disable|generate|show|print)-')
              ? [string(a), string(args[i + 1]), string(c.name)]
            : ['an argument', string(a), string(c.name)]))).flatten()
    # A URL with a password, or a setting named like a credential. Switches, files, references, etcd's cluster name
    # and what looks like the name of a Secret are none.
    - name: places
      expression: |
        variables.settings.filter(s,
          s[1].matches(r'://[^/:@\s]*:[^/@\s$%{<][^/@\s]*@')
          || cel.bind(name, s[0].lowerAscii(),
            name.matches('(password|passwd|[_.-]pass|[_.-]pwd|requirepass|masterauth|token|key|secret)$')
            && !name.matches('-(proxy|by|one|two|single|multi|first|second)-pass$')
            && !s[1].matches(r'(?i)^(|true|false|yes|no|on|off|none|\d|\.{0,2}/.*|.*\$[({].*|(?-i:\$[A-Z_]+)|(vault|env|file|arn|op|sm|https?|ref\+\w+):.*)$')
            && (!name.endsWith('key')
              || name.matches('(api|access|secret|private|encryption|signing|master|license)[_.-]?key$'))
            && !s[1].matches(r'\.(pem|key|crt|txt|json)$')
            && (!name.endsWith('token') || !s[1].matches('^[0-9]{1,8}$') && !name.matches('initial.cluster.token$'))
            && (!name.endsWith('secret') || !s[1].matches('^[a-z][a-z0-9./-]*$') || s[1].matches('^[a-f0-9]{20,}$')
              || name.matches('(client|jwt|app|api|session|signing|shared|cookie|hmac)[_.-]?secret$')))
        )
  rules:
    # The message and the items name the place, and never the value.
    - name: containers
      expression: size(variables.places) == 0
      messageExpression: |
        'a credential is written out in ' + variables.places.map(s, s[0]).join(', ')
      itemsExpression: |
        variables.places.map(s, s[2] + ': ' + s[0])
