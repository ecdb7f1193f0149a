BRINE_MODULE("service", declare_service_functions)
BRINE_MODULE("service", declare_service_states)
