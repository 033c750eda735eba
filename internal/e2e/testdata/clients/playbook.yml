- hosts: all
  tasks:
    - ansible.builtin.ping:
      register: ping
      failed_when: ping.ping != "pong"

    - ansible.builtin.copy:
        src: "{{ local }}/original"
        dest: ~/uploaded
        mode: "0640"

    - ansible.builtin.command: stat -c "%U %a" uploaded
      register: stat
      failed_when: stat.stdout != "user 640" or ansible_hostname != "shop"

    - ansible.builtin.fetch:
        src: ~/uploaded
        dest: "{{ local }}/downloaded"
        flat: true
