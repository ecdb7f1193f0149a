base:
  '*':
    - packages
  'role:web':
    - match: grain
    - site
