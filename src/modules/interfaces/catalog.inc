BRINE_MODULE("network", declare_interfaces)
