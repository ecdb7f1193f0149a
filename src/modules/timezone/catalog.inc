BRINE_MODULE("timezone", declare_timezone)
