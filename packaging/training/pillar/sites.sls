# A site for each customer.
sites:
{%- for number in range(30) %}
  {%- set name = 'site%03d' | format(number) %}
  {{ name }}:
    enabled: {{ number % 10 != 9 }}
    port: {{ 8000 + number }}
    server_name: {{ name }}.{{ grains['id'] }}.example.org
    aliases: {{ [name ~ '.test', grains.get('kernel', '') | lower] | tojson }}
    owner: "Team {{ number // 4 }}"
    locations:
      - path: /
        methods: [GET, 'POST']
      - {path: /static, expires: 1.5}
{%- endfor %}
