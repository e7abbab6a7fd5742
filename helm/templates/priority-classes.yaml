{{- if (.Values.priorityClasses).create }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: headwater-system}
description: Headwater's controller and agents.
value: {{ int .Values.priorityClasses.systemValue }}
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: headwater-operator
  # Operators outlive `helm uninstall`, and no pod can be made again whose class has gone.
  annotations: {helm.sh/resource-policy: keep}
description: The operators of StreamApps, whose disks hold events.
value: {{ int .Values.priorityClasses.operatorValue }}
preemptionPolicy: Never
{{- end }}
