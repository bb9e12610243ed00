# Times are from the first day of the history, which is 140 days before the tour.
timezone: America/Chicago

portal:
  banner: This is a demo. Its people and jobs are made up, and it is deleted when you stop it.

clusters:
  - name: hpc
    nodes:
      - {names: "n[01-32]", cpus: 64, memory: 256GiB}
      - {names: "g[1-4]", cpus: 32, memory: 512GiB, gpus: {a100: 4}, features: [nvlink]}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 20}

users:
  - {name: ana, email: ana@example.org}
  - {name: ben, email: ben@example.org}
  - {name: cho, email: cho@example.org}
  - {name: dev, email: dev@example.org}
  - {name: eli, email: eli@example.org}
  - {name: fay, email: fay@example.org}
  - {name: gus, email: gus@example.org}
  - {name: ida, email: ida@example.org}
  - {name: jun, email: jun@example.org}

quota:
  org:
    name: root
    max: {gpu: 16}
    children:
      - {name: earth-science, guaranteed: {gpu: 4}}
      - {name: computing, guaranteed: {gpu: 8}}
      - {name: biology, guaranteed: {gpu: 4}, max: {cpu: 512}}

projects:
  - name: climate
    title: Regional climate models
    pi: ana
    managers: [dev]
    allocations:
      - name: climate
        title: Storm surge ensembles
        service_units: 2400000
        start: now
        end: +365d
        grants: {hpc/cpu: {}}
        members: [ana, dev, {user: fay, cap: 250000}]
        quota: {org: earth-science}
      - name: climate-course
        title: Numerical weather prediction
        service_units: 30000
        start: +56d
        end: +161d
        grants: {hpc/cpu: {amount: 128}}
        members: [ana, {user: gus, cap: 8000}, {user: ida, cap: 8000}, {user: jun, cap: 8000}]
        quota: {org: earth-science}
  - name: vision
    title: Reading satellite images
    pi: ben
    allocations:
      - name: vision
        title: Flood maps from radar
        service_units: 200000
        start: now
        end: +365d
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [ben, eli, fay]
        quota: {org: computing}
  - name: proteins
    title: Protein folding
    pi: cho
    allocations:
      - name: proteins-trial
        service_units: 10000
        start: now
        end: +42d
        grants: {hpc/cpu: {}}
        members: [cho]
        quota: {org: biology}
      - name: proteins
        title: Membrane channels
        service_units: 105000
        start: +42d
        end: +300d
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [cho, ida]
        quota: {org: biology}
