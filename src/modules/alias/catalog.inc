BRINE_MODULE("alias", declare_alias)
BRINE_MODULE("aliases", declare_aliases)
