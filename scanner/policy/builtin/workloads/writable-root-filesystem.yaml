apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: writable-root-filesystem}
spec:
  severity: low
  description: An intruder can install tools in a writable root file system, and change the programs in it.
  remediation: Set securityContext.readOnlyRootFilesystem to true, and mount an emptyDir where the program writes.
  caution: A program that writes outside its volumes, as to /tmp, will fail.
  controls: ["cis:5.6.3", "nsa:immutable-filesystems"]
  match:
    category: workloads
  variables:
    - name: writable
      expression: |
        (podSpec.?initContainers.orValue([]) + podSpec.containers)
          .filter(c, !c.?securityContext.?readOnlyRootFilesystem.orValue(false)).map(c, c.name)
  rules:
    # Windows has no such setting.
    - name: containers
      expression: |
        size(variables.writable) == 0
        || podSpec.?os.?name.orValue('') == 'windows' || podSpec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows'
      messageExpression: |
        'the root file system is writable in container ' + variables.writable.join(', ')
      itemsExpression: variables.writable
      patchExpression: |
        podSpec.?initContainers.orValue([]).map(c, c.name).transformList(i, name, name in variables.writable,
          JSONPatch{op: 'add', path: podSpecPath + '/initContainers/' + string(i)
            + '/securityContext/readOnlyRootFilesystem', value: true})
        + podSpec.containers.map(c, c.name).transformList(i, name, name in variables.writable,
          JSONPatch{op: 'add', path: podSpecPath + '/containers/' + string(i) + '/securityContext/readOnlyRootFilesystem',
            value: true})
