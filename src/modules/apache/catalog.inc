BRINE_MODULE("apache", declare_apache)
BRINE_MODULE("apache_site", declare_apache_site)
BRINE_MODULE("apache_conf", declare_apache_conf)
BRINE_MODULE("apache_module", declare_apache_module)
