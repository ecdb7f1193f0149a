motd:
  file.managed:
    - name: {{ grains['demo_root'] }}/etc/motd
    - makedirs: True
    - contents: {{ grains['id'] }} is a {{ grains['role'] }} server of the {{ grains['os_family'] }} family.
