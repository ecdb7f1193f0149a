BRINE_MODULE("http", declare_http)
