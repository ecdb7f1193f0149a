BRINE_MODULE("tls", declare_tls)
