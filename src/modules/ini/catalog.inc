BRINE_MODULE("ini", declare_ini)
