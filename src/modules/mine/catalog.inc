BRINE_MODULE("mine", declare_mine)
