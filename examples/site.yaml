timezone: Europe/Berlin

clusters:
  - name: alder
    # Or a file that `tenure cluster import` reads:  nodes: /etc/slurm/slurm.conf
    nodes:
      - {names: "c[01-24]", cpus: 64, memory: 256GiB}
      - {names: "gpu[1-3]", cpus: 48, memory: 768GiB, gpus: {h100: 4}, features: [nvlink]}
    resources:
      - {name: cpu, type: cpu, rate: 1} # SU for a CPU-hour
      - {name: gpu, type: gpu, rate: 30}

users:
  - {name: ana, email: ana@example.org}
  - {name: ben, email: ben@example.org}
  - {name: cho, email: cho@example.org}

quota:
  faculties:
    name: all
    max: {cpu: 1680, gpu: 12}
    children:
      - {name: physics, guaranteed: {cpu: 1024, gpu: 8}}
      - {name: medicine, guaranteed: {cpu: 512, gpu: 4}, max: {gpu: 6}}

projects:
  - name: plasma
    title: Turbulence in fusion plasmas
    pi: ana
    allocations:
      - name: plasma-main
        service_units: 250000
        end: 2035-12-31
        grants:
          alder/cpu: {amount: 1024}
          alder/gpu: {amount: 8}
        members:
          - ana
          - {user: ben, cap: 20000}
        quota: {faculties: physics}
  - name: imaging
    title: Segmenting MRI scans
    pi: cho
    allocations:
      - name: imaging-pilot
        service_units: 5000
        grants:
          alder/cpu: {}
          alder/gpu: {amount: 2}
        members: [cho]
        quota: {faculties: medicine}
