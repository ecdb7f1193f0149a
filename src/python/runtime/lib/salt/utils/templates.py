from brine_host.templates import engine

JINJA, PY, MAKO = engine("jinja"), engine("py"), engine("mako")
TEMPLATE_REGISTRY = {"jinja": JINJA, "py": PY, "mako": MAKO}
