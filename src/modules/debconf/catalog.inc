BRINE_MODULE("debconf", declare_debconf)
