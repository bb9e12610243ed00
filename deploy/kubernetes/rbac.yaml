# The least that Tenure needs. With `mode: observe`, bind tenure-observer alone.
apiVersion: v1
kind: Namespace
metadata:
  name: tenure
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenure
  namespace: tenure
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-observer
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # The workloads that say how many pods a gang has. None of them need be installed.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [workload.codeflare.dev, mcad.ibm.com]
    resources: [appwrappers]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-scheduler
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  # To say why a pod waits, and to select the node for a claim's volume.
  - apiGroups: [""]
    resources: [pods/status, persistentvolumeclaims]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-observer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-observer}
subjects:
  - {kind: ServiceAccount, name: tenure, namespace: tenure}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-scheduler}
subjects:
  - {kind: ServiceAccount, name: tenure, namespace: tenure}
