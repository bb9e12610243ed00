# Two machines and a network between them, for the site in handlers/site.yaml:
#   tenure slice create examples/slice.yaml --cluster testbed
name: pair
duration: 4h
machines:
  - name: server
    cpus: 4
    memory: 16GiB
    disk: 100GiB
    components: [sharednic=1]
  - name: client
    cpus: 2
    memory: 8GiB
    components: [sharednic=1]
networks:
  - name: lan
    machines: [server, client]
    labels: [subnet, vlan]
