BRINE_MODULE("network", declare_network)
BRINE_MODULE("network", declare_network_connections)
BRINE_MODULE("netaddress", declare_netaddress)
