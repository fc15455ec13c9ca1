apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: secure, labels: {expect: pass}}
spec: {listeners: [{name: https, port: 443, protocol: HTTPS}, {name: db, port: 5432, protocol: TCP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: plain, labels: {expect: fail}, annotations: {items: "http"}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: more, labels: {expect: fail}, annotations: {items: "http"}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: redirecting, labels: {expect: pass}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: redirect}
spec: {parentRefs: [{name: redirecting, sectionName: http}, {name: half-redirecting, port: 80}], rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec: {parentRefs: [{name: redirecting, sectionName: https}, {name: half-redirecting}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: half-redirecting, labels: {expect: fail}, annotations: {items: "http"}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: default, labels: {expect: fail}, annotations: {items: "http"}}
spec: {defaultScope: All, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: redirect-default}
spec: {parentRefs: [{name: default}], rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-any-default}
spec: {useDefaultGateways: All, rules: [{backendRefs: [{name: web, port: 80}]}]}
