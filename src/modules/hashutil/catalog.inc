BRINE_MODULE("hashutil", declare_hashutil)
