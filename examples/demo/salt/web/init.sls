site configuration:
  file.managed:
    - name: {{ grains['demo_root'] }}/etc/{{ pillar['apache'] }}/site.conf
    - source: salt://web/site.conf.jinja
    - template: jinja
    - makedirs: True

reload the web server:
  cmd.run:
    - name: echo reloading {{ pillar['apache'] }}
    - onchanges:
      - file: site configuration
