"""The program that Brine starts; see python/process.h. Its arguments are words:

tree      it serves one job
pool      it forks for each turn
fallback  it serves an installed Salt, and not a tree's code
scratch   this folder was made for this process alone
"""

import os
import sys

# Without a locale, as under a service manager, 3.6 takes paths and output for ASCII. Later versions do this themselves.
if sys.getfilesystemencoding() == "ascii" and not os.environ.get("LC_ALL") and os.environ.get("LC_CTYPE") != "C.UTF-8":
    os.execve(sys.executable, [sys.executable] + sys.argv, dict(os.environ, LC_CTYPE="C.UTF-8"))

if __name__ == "__main__":
    from brine_host import server

    server.main(sys.argv[1:], os.path.dirname(os.path.abspath(__file__)))
