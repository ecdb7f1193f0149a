---
default:
  workers: 4  # for each site
  mode: '0644'
  banner: |
    This file is managed.
    Changes to it are lost.
Debian:
  group: www-data
