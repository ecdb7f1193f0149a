{% from 'sites/map.jinja' import web, folder with context %}
{{ folder(web.root) }}
{{ folder(web.root ~ '/enabled') }}
