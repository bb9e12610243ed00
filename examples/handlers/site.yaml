# Two clusters with handlers. The commands run in this file's folder.
clusters:
  - name: testbed
    nodes:
      - names: w[1-2]
        cpus: 8
        memory: 32GiB
        disk: 500GiB
        devices:
          - type: sharednic
            functions: [{pci: "0000:e2:00.2"}, {pci: "0000:e2:00.3"}]
    pools:
      - {name: tags, type: vlan, range: 100-199}
      - {name: lan, type: subnet, range: 10.7.0.0/16, prefix: 24}
      - {name: public, type: address, range: 192.0.2.0/28}
    resources: [{name: cpu, type: cpu, rate: 1}]
    connector:
      kind: handler
      create: &namespaces [./namespaces.py]
      modify: *namespaces
      delete: *namespaces
      status: *namespaces
      actions: {reboot: *namespaces}
      timeout: 30s
      types:
        network: {create: *namespaces, modify: *namespaces, delete: *namespaces, status: *namespaces}

  - name: metal
    nodes: [{names: "m[1-4]", cpus: 64, memory: 256GiB}]
    resources: [{name: cpu, type: cpu, rate: 1}]
    connector:
      kind: handler
      create: &playbook [./ssh_keys.py, --inventory, inventory.ini]
      modify: *playbook
      undo: *playbook
      delete: *playbook
      actions: {update-keys: *playbook}

users: [ana]

projects:
  - name: networks
    pi: ana
    allocations:
      - name: experiments
        service_units: 10000
        grants: {testbed/cpu: {}, metal/cpu: {}}
        members: [ana]
