apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: own, labels: {expect: pass}}
spec: {listeners: [{name: https, port: 443, protocol: HTTPS}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: chosen, labels: {expect: pass}}
spec: {listeners: [{name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {edge: "true"}}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: all, labels: {expect: fail}, annotations: {items: "listener https"}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: All}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: empty-selector, labels: {expect: fail}, annotations: {items: "listener https"}}
spec: {listeners: [{name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {}}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: listener-sets, labels: {expect: fail}, annotations: {items: "allowedListeners"}}
spec: {allowedListeners: {namespaces: {from: All}}, listeners: [{name: https, port: 443, protocol: HTTPS}]}
