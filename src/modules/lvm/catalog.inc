BRINE_MODULE("lvm", declare_lvm_functions)
BRINE_MODULE("lvm", declare_lvm_states)
