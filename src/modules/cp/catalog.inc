BRINE_MODULE("cp", declare_cp)
BRINE_MODULE("cp", declare_cp_receive)
BRINE_MODULE("cp", declare_cp_push)
