# It expects a Secret `tenure` whose key `database` is the postgresql:// URL of a database that
# `tenure init` has made. The stock scheduler places these pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure
  namespace: tenure
spec:
  # Both serve the API. One schedules, and the other takes over if it stops.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tenure}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenure}
    spec:
      serviceAccountName: tenure
      # Or the Service would set variables such as TENURE_PORT.
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tenure
          # Built from deploy/Containerfile, whose command serves. kustomization.yaml says where it is.
          image: tenure
          env:
            - name: TENURE_DB
              valueFrom:
                secretKeyRef: {name: tenure, key: database}
          ports:
            - {name: http, containerPort: 8750}
          # It listens only once it has upgraded the database, which is allowed an hour.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: tenure
  namespace: tenure
spec:
  selector: {app.kubernetes.io/name: tenure}
  ports:
    - {name: http, port: 8750, targetPort: http}
