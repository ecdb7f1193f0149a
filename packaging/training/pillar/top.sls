base:
  '*':
    - sites
  'os_family:Unknown':
    - match: grain
    - nothing
