BRINE_MODULE("environ", declare_environ)
