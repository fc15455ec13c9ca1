title: PCI DSS v4.0.1
note: >-
  Requirements are numbered as in the standard, and a line stands for all that are numbered under it. Titles are
  paraphrases, and the mapping to checks is model-labelled, not published by the PCI Security Standards Council.
  A cluster's objects cover at most a part of a requirement; an assessor decides whether it is met.
sections:
  - title: Network controls
    controls:
      - {id: "1.1", title: Document the procedures and duties for network controls, reach: none}
      - {id: "1.2.1", title: Keep a standard for network rules, reach: none}
      - {id: "1.2.2", title: Approve changes to the network, reach: none}
      - {id: "1.2.3", title: Keep a map of the network, reach: none}
      - {id: "1.2.4", title: Keep a map of where account data flows, reach: none}
      - id: "1.2.5"
        title: Open only the ports and services that have a purpose
        reach: part
        note: Who approved a port is not shown.
        checks: [node-port, external-ips, service-selects-nothing]
      - {id: "1.2.6", title: Make up for insecure protocols that stay in use, reach: none}
      - {id: "1.2.7", title: Review network rules twice a year, reach: none}
      - {id: "1.2.8", title: Protect the files that hold network rules, reach: none}
      - id: "1.3.1"
        title: Admit only needed traffic to the cardholder environment
        reach: part
        note: Whether the network plugin enforces policies is not shown.
        includes: [cis:5.3.2]
        checks: [allow-all-ingress]
      - id: "1.3.2"
        title: Let only needed traffic leave the cardholder environment
        reach: part
        note: A namespace whose policies limit only incoming traffic is not found.
        checks: [namespace-without-policy, allow-all-egress]
      - {id: "1.3.3", title: Wall off wireless networks, reach: none}
      - {id: "1.4.1", title: Filter between trusted and untrusted networks, reach: none}
      - id: "1.4.2"
        title: Let outside traffic reach only the services that are meant to be public
        reach: part
        note: Firewalls outside the cluster are not shown.
        checks:
          - node-port
          - ingress-wildcard-host
          - gateway-wildcard-host
          - gateway-open-to-all
          - shared-host
          - attack-paths/exposed-to-cluster-admin
          - attack-paths/exposed-to-node
          - attack-paths/exposed-to-secrets
      - {id: "1.4.3", title: Block forged source addresses, reach: none}
      - id: "1.4.4"
        title: Keep stores of card data out of reach from outside
        reach: part
        note: A database is known only by its port.
        checks: [exposed-admin-port]
      - {id: "1.4.5", title: Keep internal addresses and routes private, reach: none}
      - {id: "1.5", title: Secure devices that are on both the internet and the cardholder environment, reach: none}
  - title: Secure configuration
    controls:
      - {id: "2.1", title: Document the procedures and duties for configuration, reach: none}
      - id: "2.2.1"
        title: Hold every component to a hardening standard
        reach: part
        note: Hosts and the control plane are not shown.
        includes: [cis:5.2.1]
      - id: "2.2.2"
        title: Disable or secure the accounts that come by default
        reach: part
        note: Accounts within images are not shown.
        includes: [cis:5.1.5]
      - id: "2.2.3"
        title: Keep apart what needs different levels of security
        reach: part
        note: Which workloads share a node is not shown.
        includes: [nsa:host-namespaces, nsa:host-paths, cis:5.6.4]
      - id: "2.2.4"
        title: Turn off what is not needed
        reach: part
        note: Programs within images are not shown.
        includes: [cis:5.1.6, cis:5.2.9, cis:5.2.12]
      - {id: "2.2.5", title: Justify and contain insecure services, reach: none}
      - id: "2.2.6"
        title: Choose settings that prevent misuse
        reach: part
        note: Only the settings of pods are shown.
        includes: [nsa:privileged-containers, nsa:privilege-escalation, nsa:non-root-containers, nsa:immutable-filesystems, cis:5.6.2]
      - {id: "2.2.7", title: Encrypt remote administration, reach: none}
      - {id: "2.3", title: Secure wireless networks, reach: none}
  - title: Account data
    controls:
      - {id: "3", title: All requirements on stored account data, reach: none}
      - {id: "4.1", title: Document the procedures and duties for data in transit, reach: none}
      - id: "4.2.1"
        title: Encrypt card numbers that cross public networks
        reach: part
        note: Certificates, ciphers and outgoing connections are not shown.
        includes: [nsa:encryption-in-transit]
      - {id: "4.2.2", title: Encrypt card numbers in mail and chat, reach: none}
  - title: Software
    controls:
      - {id: "5", title: All requirements on malware and phishing, reach: none}
      - {id: "6.1", title: Document the procedures and duties for development, reach: none}
      - {id: "6.2", title: Write software securely, reach: none}
      - {id: "6.3.1", title: Follow and rank newly known flaws, reach: none}
      - {id: "6.3.2", title: List the software in use and its parts, reach: none}
      - id: "6.3.3"
        title: Install security fixes in time
        reach: part
        note: Packages on hosts, and images that have no current report, are not shown.
        checks: [vulnerabilities, frozen-registry, node-version]
      - {id: "6.4", title: Shield public web applications, reach: none}
      - id: "6.5"
        title: Control changes to production
        reach: part
        note: The checks find ways around a review. The reviews themselves, and the handling of test data, are not shown.
        checks: [unpinned-image, change-admission, change-policies, write-gitops]
  - title: Access
    controls:
      - {id: "7.1", title: Document the procedures and duties for access, reach: none}
      - {id: "7.2.1", title: Define which roles need which access, reach: none}
      - id: "7.2.2"
        title: Give people no more rights than their work needs
        reach: part
        note: People's jobs, and who is in a group, are not shown. The checks also report service accounts.
        includes: [nsa:rbac-least-privilege]
      - {id: "7.2.3", title: Have rights approved, reach: none}
      - {id: "7.2.4", title: Review people's rights twice a year, reach: none}
      - id: "7.2.5"
        title: Give programs no more rights than they need
        reach: part
        note: Accounts outside Kubernetes, and the regular review, are not shown.
        checks: [powerful-workload, needless-token, missing-service-account]
      - {id: "7.2.6", title: Limit who can query stored card data, reach: none}
      - id: "7.3"
        title: Enforce access with a system that denies by default
        reach: part
        note: The API server's authorization mode is not shown.
        checks: [anonymous-access, everyone-access, public-role-widened]
      - {id: "8.1", title: Document the procedures and duties for authentication, reach: none}
      - id: "8.2"
        title: "Give each user an identity of their own, and manage it to its end"
        reach: part
        note: The checks find rights for anonymous and shared identities. The identity provider is not shown.
        checks: [anonymous-access, default-account-binding]
      - {id: "8.3", title: Authenticate strongly, reach: none}
      - {id: "8.4", title: Ask for a second factor, reach: none}
      - {id: "8.5", title: Keep the second factor from being misused, reach: none}
      - {id: "8.6.1", title: Keep people from signing in with programs' accounts, reach: none}
      - id: "8.6.2"
        title: Keep programs' passwords out of code and configuration
        reach: part
        note: Source code and images are not shown.
        includes: [nsa:credentials-in-secrets]
      - {id: "8.6.3", title: Make programs' passwords strong and change them, reach: none}
      - {id: "9", title: All requirements on physical access, reach: none}
  - title: Monitoring, testing and policy
    controls:
      - {id: "10", title: All requirements on logs, reach: none}
      - {id: "11.1", title: Document the procedures and duties for testing, reach: none}
      - {id: "11.2", title: Look for unknown wireless access points, reach: none}
      - id: "11.3.1"
        title: "Scan for flaws from inside each quarter, and mend the serious ones"
        reach: part
        note: Only images that have a current report from Trivy are shown, and no host or network.
        checks: [vulnerabilities]
      - {id: "11.3.2", title: Have an approved vendor scan from outside each quarter, reach: none}
      - {id: "11.4", title: Run penetration tests, reach: none}
      - {id: "11.5", title: Detect intruders and changed files, reach: none}
      - {id: "11.6", title: Detect tampering with payment pages, reach: none}
      - {id: "12", title: All requirements on the organisation's policies and programmes, reach: none}
      - {id: A1-A3, title: All further requirements for particular kinds of entity, reach: none}
