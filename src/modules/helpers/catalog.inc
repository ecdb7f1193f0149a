BRINE_MODULE("random", declare_random)
BRINE_MODULE("temp", declare_temp)
BRINE_MODULE("data", declare_data)
BRINE_MODULE("jinja", declare_jinja)
