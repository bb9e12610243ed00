# Puts a lease's SSH keys on its nodes, and takes them off the nodes that it no longer has.
# The nodes' sshd_config needs: AuthorizedKeysFile /etc/ssh/authorized_keys/%u
- name: Give a lease's user access to its nodes, and to no others
  hosts: all
  gather_facts: false
  tasks:
    - name: Keep the lease's keys in a block of their own
      ansible.builtin.blockinfile:
        path: "{{ keys_folder | default('/etc/ssh/authorized_keys') }}/{{ lease.login }}"
        marker: "# {mark} Tenure lease {{ lease.id }}"
        block: "{{ lease.ssh_keys | join('\n') }}"
        state: "{{ 'present' if inventory_hostname in leased_nodes else 'absent' }}"
        create: "{{ inventory_hostname in leased_nodes }}"
        mode: "0644"
