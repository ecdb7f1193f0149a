from brine_host import bridge

__version_info__ = bridge.ask("salt_version")
__version__ = "{}.{}".format(*__version_info__)
