"""The program that Brine starts. Its one argument is the mode; see python/process.h."""

import os
import sys

from brine_host import server

if __name__ == "__main__":
    server.main(sys.argv[1], os.path.dirname(os.path.abspath(__file__)))
