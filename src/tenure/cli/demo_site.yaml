clusters:
  - name: hpc
    nodes:
      - {names: "n[01-32]", cpus: 64, memory: 256GiB}
      - {names: "g[1-4]", cpus: 32, memory: 512GiB, gpus: 4, features: [a100]}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 20}

users:
  - {name: ana, email: ana@example.org}
  - {name: ben, email: ben@example.org}
  - {name: cho, email: cho@example.org}

quota:
  org:
    name: root
    children:
      - {name: earth-science}
      - {name: computing}
      - {name: biology, max: {cpu: 512}}

projects:
  - name: climate
    title: Regional climate models
    pi: ana
    allocations:
      - name: climate
        service_units: 500000
        grants: {hpc/cpu: {}}
        members: [ana]
        quota: {org: earth-science}
  - name: vision
    title: Reading satellite images
    pi: ben
    allocations:
      - name: vision
        service_units: 120000
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [ben]
        quota: {org: computing}
  - name: proteins
    title: Protein folding
    pi: cho
    allocations:
      - name: proteins
        service_units: 20000
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [cho]
        quota: {org: biology}
