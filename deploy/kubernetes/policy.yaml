# In a namespace labelled tenure/managed=true, no pod gets onto a node except through Tenure.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tenure
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    # Keep this the same as the connector's `scheduler_names`.
    - name: schedulers
      expression: "['tenure']"
  validations:
    - expression: object.spec.schedulerName in variables.schedulers
      message: "Pods in this namespace need `schedulerName: tenure`."
    - expression: "!has(object.spec.nodeName) || object.spec.nodeName == ''"
      message: "Pods in this namespace may not set `nodeName`. Use `nodeSelector`."
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tenure
spec:
  policyName: tenure
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {tenure/managed: "true"}
