# The agent on every node. docs/kubernetes.md says how to use it, and why it needs these rights.
apiVersion: v1
kind: Namespace
metadata:
  name: flamegraph
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flamegraph
  namespace: flamegraph
data:
  # See pmdaflamegraph(1). After a change: kubectl -n flamegraph rollout restart daemonset/flamegraph
  flamegraph.conf: |
    [continuous]
    #request = name=node scope=host
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: flamegraph
  namespace: flamegraph
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: flamegraph
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flamegraph
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: localhost/pmdaflamegraph # where you pushed it
          imagePullPolicy: IfNotPresent
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          # A limit on CPU time would stop the collector while the kernel's samples pile up. The
          # agent keeps to max_cpu and max_memory of flamegraph.conf.
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 3Gi }
          readinessProbe:
            exec:
              command: [sh, -c, "pminfo -h unix: -f flamegraph.agent.version | grep -q value"]
            periodSeconds: 30
            timeoutSeconds: 10
          securityContext:
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN
                - SYS_PTRACE
                - SYSLOG
                - SYS_NICE
                - IPC_LOCK
                - SYS_RESOURCE
                - NET_ADMIN
                - SETUID
                - SETGID
                - KILL
                - SYS_CHROOT
                - CHOWN
                - DAC_OVERRIDE
            seccompProfile: { type: RuntimeDefault }
            appArmorProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
          volumeMounts:
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
            - { name: pod-names, mountPath: /var/log/containers, readOnly: true }
            - { name: profiles, mountPath: /var/lib/pcp/flamegraph }
            - { name: settings, mountPath: /etc/pcp/flamegraph, readOnly: true }
      volumes:
        - name: cgroups
          hostPath: { path: /sys/fs/cgroup, type: Directory }
        - name: pod-names
          hostPath: { path: /var/log/containers, type: Directory }
        - name: profiles
          hostPath: { path: /var/lib/pmdaflamegraph, type: DirectoryOrCreate }
        - name: settings
          configMap: { name: flamegraph }
