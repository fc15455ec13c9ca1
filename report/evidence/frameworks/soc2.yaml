title: SOC 2 Trust Services Criteria (2017)
note: >-
  Criteria are numbered as in the AICPA's TSP section 100. Titles are paraphrases, and the mapping to checks is
  model-labelled, not published by the AICPA. Each criterion concerns a whole organisation, so a cluster's objects
  cover at most a part of one.
sections:
  - title: Governance and risk
    controls:
      - {id: CC1, title: "All criteria on ethics, oversight, structure, staff and accountability", reach: none}
      - {id: CC2, title: All criteria on informing people inside and outside, reach: none}
      - {id: CC3, title: All criteria on assessing risk, reach: none}
      - {id: CC4.1, title: Keep testing that controls work, reach: none, note: A report on a period shows whether these scans kept running.}
      - {id: CC4.2, title: Tell those responsible of weak controls in good time, reach: none}
      - {id: CC5, title: All criteria on choosing controls and putting them into practice, reach: none}
  - title: Access
    controls:
      - id: CC6.1
        title: Guard information with technical access controls
        reach: part
        note: Authentication, encryption at rest and access within applications are not shown.
        includes: [nsa:anonymous-access, nsa:secrets-access, nsa:credentials-in-secrets, nsa:service-account-tokens, nsa:network-policies]
      - {id: CC6.2, title: "Approve users before they get credentials, and withdraw those later", reach: none}
      - id: CC6.3
        title: "Grant rights by role, and no more than are needed"
        reach: part
        note: Who approved a right, and who is in a group, are not shown.
        includes: [nsa:rbac-least-privilege]
      - {id: CC6.4, title: Limit who can enter premises, reach: none}
      - {id: CC6.5, title: Wipe equipment before giving it up, reach: none}
      - id: CC6.6
        title: Defend the system's edge against outsiders
        reach: part
        note: Firewalls outside the cluster, and access to the API server, are not shown.
        includes: [nsa:default-deny]
        checks:
          - exposed-admin-port
          - external-ips
          - node-port
          - ingress-snippet
          - gateway-open-to-all
          - attack-paths/exposed-to-cluster-admin
          - attack-paths/exposed-to-node
          - attack-paths/exposed-to-secrets
      - id: CC6.7
        title: "Control where data goes, and protect it on the way"
        reach: part
        note: Traffic between pods, removable media and people's devices are not shown.
        includes: [nsa:encryption-in-transit]
        checks: [allow-all-egress]
      - id: CC6.8
        title: Keep out software that is harmful or not approved
        reach: part
        note: Image signatures and malware detection are not shown.
        includes: [nsa:trusted-images, nsa:immutable-filesystems]
  - title: Operations
    controls:
      - id: CC7.1
        title: Notice unsafe settings and newly known flaws
        reach: part
        note: Hosts, the control plane, and images that have no current report from Trivy are not shown.
        checks: [vulnerabilities]
        includes: [cis:5.2.1, nsa:privileged-containers, nsa:host-namespaces, nsa:host-paths]
      - {id: CC7.2, title: Watch running systems for signs of attack or failure, reach: none}
      - {id: CC7.3, title: Decide whether an event is an incident, reach: none}
      - {id: CC7.4, title: Handle incidents by a plan, reach: none}
      - {id: CC7.5, title: Recover after an incident, reach: none}
  - title: Change and third parties
    controls:
      - id: CC8.1
        title: Let only tested and approved changes into the system
        reach: part
        note: The checks find ways around a review. The reviews themselves are not shown.
        checks: [unpinned-image, change-admission, change-policies, write-gitops, pod-exec]
      - {id: CC9.1, title: Prepare for disruption of the business, reach: none}
      - {id: CC9.2, title: Manage the risk that suppliers and partners bring, reach: none}
  - title: Optional categories
    controls:
      - id: A1.1
        title: Plan and watch capacity
        reach: part
        note: Real use and forecasts are not shown.
        includes: [nsa:resource-policies]
      - {id: A1.2, title: Keep backups and the means to recover, reach: none}
      - {id: A1.3, title: Rehearse recovery, reach: none}
      - {id: C1, title: All criteria on confidentiality, reach: none}
      - {id: PI1, title: All criteria on processing integrity, reach: none}
      - {id: P1-P8, title: All criteria on privacy, reach: none}
