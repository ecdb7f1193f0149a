{% from 'sites/map.jinja' import web with context %}

include:
  - .folders

{% for name, site in salt['pillar.get']('sites', {}).items() %}
{{ name }}-configuration:
  file.managed:
    - name: {{ web.root }}/{{ name }}.conf
    - source: salt://sites/site.conf.jinja
    - template: jinja
    - mode: '{{ web.mode }}'
    - context:
        site: {{ site | tojson }}
        workers: {{ web.workers }}
    - require:
      - file: {{ web.root }}

  {% if site.get('enabled', True) and site.port is defined %}
# Only these are served.
{{ web.root }}/enabled/{{ name }}:
  file.managed:
    - contents: |
        {{ web.banner | indent(8) }}
    - require:
      - sls: sites.folders
      - {{ name }}-configuration
  {% endif %}
{% endfor %}
