BRINE_MODULE("x509", declare_x509_functions)
BRINE_MODULE("x509", declare_x509_states)
